CREATE TABLE `change_reporters` (
	`checkout` text PRIMARY KEY NOT NULL,
	`agent` text,
	`target` text,
	`branch` text,
	`base` text,
	`digest` text NOT NULL,
	`reportedAtMs` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `change_reporters_by_agent` ON `change_reporters` (`agent`);--> statement-breakpoint
CREATE TABLE `changes` (
	`pathKey` text NOT NULL,
	`checkout` text NOT NULL,
	`source` text NOT NULL,
	`path` text NOT NULL,
	`agent` text,
	`state` text NOT NULL,
	`contents` text,
	`changedAtMs` integer NOT NULL,
	`mergedIn` text,
	`planned` text,
	`plannedUntilMs` integer NOT NULL,
	`clashes` text,
	PRIMARY KEY(`pathKey`, `checkout`, `source`, `path`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `changes_by_checkout` ON `changes` (`checkout`);--> statement-breakpoint
CREATE INDEX `changes_in_conflict` ON `changes` (`pathKey`) WHERE clashes is not null;