CREATE TABLE `dismissals` (
	`id` text PRIMARY KEY NOT NULL,
	`agent` text,
	`atMs` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
DELETE FROM `changes`;--> statement-breakpoint
DELETE FROM `change_reporters`;
