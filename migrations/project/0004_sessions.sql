CREATE TABLE `sessions` (
	`id` text PRIMARY KEY NOT NULL,
	`parentId` text,
	`keyId` text NOT NULL,
	`agentIds` text NOT NULL,
	`program` text NOT NULL,
	`checkout` text NOT NULL,
	`branch` text,
	`state` text NOT NULL,
	`startedAtMs` integer NOT NULL,
	`editedAtMs` integer,
	`brakedAtMs` integer,
	`endsAtMs` integer
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `automatic_replies` (
	`messageId` integer PRIMARY KEY NOT NULL,
	`count` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `edits` (
	`checkout` text NOT NULL,
	`path` text NOT NULL,
	`sessionId` text NOT NULL,
	`agentId` integer NOT NULL,
	`editedAtMs` integer NOT NULL,
	`stamp` text NOT NULL,
	`warned` text NOT NULL,
	`superseded` integer NOT NULL,
	PRIMARY KEY(`checkout`, `path`, `sessionId`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `edits_by_session` ON `edits` (`sessionId`);--> statement-breakpoint
CREATE TABLE `refusals` (
	`id` integer PRIMARY KEY NOT NULL,
	`sessionId` text,
	`agentId` integer NOT NULL,
	`checkout` text,
	`paths` text NOT NULL,
	`refusedAtMs` integer NOT NULL,
	`blocker` text,
	`dueAtMs` integer,
	`inLine` integer NOT NULL,
	`wakes` integer NOT NULL,
	`told` text NOT NULL
);
--> statement-breakpoint
ALTER TABLE `agents` ADD `unused` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `agents` ADD `usesSessions` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
CREATE INDEX `agents_unused` ON `agents` (`id`) WHERE unused = 1;