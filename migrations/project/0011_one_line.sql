DROP TABLE `refusals`;--> statement-breakpoint
ALTER TABLE `sessions` ADD `model` text;--> statement-breakpoint
ALTER TABLE `sessions` ADD `alone` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `session_queues` ADD `offerHeard` integer DEFAULT 1 NOT NULL;--> statement-breakpoint
ALTER TABLE `reservations` ADD `tied` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `sessionId` text;--> statement-breakpoint
ALTER TABLE `waiters` ADD `wants` text DEFAULT 'reservation' NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `checkout` text;--> statement-breakpoint
ALTER TABLE `waiters` ADD `detail` text;--> statement-breakpoint
ALTER TABLE `waiters` ADD `any` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `tied` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `sinceMs` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `state` text DEFAULT 'calling' NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `stays` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `blocker` text;--> statement-breakpoint
ALTER TABLE `waiters` ADD `dueAtMs` integer;--> statement-breakpoint
ALTER TABLE `waiters` ADD `freed` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `heard` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `waiters` ADD `told` text DEFAULT '[]' NOT NULL;