CREATE TABLE `session_queues` (
	`queue` text NOT NULL,
	`sessionId` text NOT NULL,
	`serves` integer NOT NULL,
	`addedAtMs` integer NOT NULL,
	`told` integer NOT NULL,
	`woken` integer NOT NULL,
	`reminded` integer NOT NULL,
	`offerEndsAtMs` integer,
	PRIMARY KEY(`queue`, `sessionId`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `session_queues_by_session` ON `session_queues` (`sessionId`);--> statement-breakpoint
ALTER TABLE `tasks` ADD `sessionId` text;--> statement-breakpoint
CREATE INDEX `tasks_by_session` ON `tasks` (`sessionId`) WHERE sessionId is not null;