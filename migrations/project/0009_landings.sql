CREATE TABLE `landings` (
	`queue` text PRIMARY KEY NOT NULL,
	`status` text NOT NULL,
	`mailed` text NOT NULL,
	`reportedAtMs` integer NOT NULL,
	`dueAtMs` integer
) WITHOUT ROWID;
