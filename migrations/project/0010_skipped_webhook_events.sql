CREATE TABLE `skipped_events` (
	`webhookId` text NOT NULL,
	`seq` integer NOT NULL,
	`error` text NOT NULL,
	`resend` integer NOT NULL,
	PRIMARY KEY(`webhookId`, `seq`)
) WITHOUT ROWID;
--> statement-breakpoint
ALTER TABLE `webhooks` ADD `resumeSeq` integer;