ALTER TABLE `keys` ADD `usedAtMs` integer;--> statement-breakpoint
ALTER TABLE `keys` ADD `approvedBy` text;--> statement-breakpoint
ALTER TABLE `keys` ADD `rootMark` text;--> statement-breakpoint
ALTER TABLE `keys` ADD `expiresAtMs` integer;