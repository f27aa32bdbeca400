CREATE TABLE `delayed_mail` (
	`id` integer PRIMARY KEY NOT NULL,
	`holdSeconds` integer,
	`projects` text NOT NULL,
	`sentId` integer
);
--> statement-breakpoint
CREATE INDEX `delayed_mail_by_sent` ON `delayed_mail` (`sentId`) WHERE sentId is not null;--> statement-breakpoint
CREATE TABLE `interim_replies` (
	`id` integer PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE `answered_tasks` (
	`id` integer PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE `attempts` (
	`taskId` integer NOT NULL,
	`claim` integer NOT NULL,
	`worker` text NOT NULL,
	`startedAtMs` integer,
	`endedAtMs` integer NOT NULL,
	`outcome` text NOT NULL,
	`error` text,
	`progress` text,
	PRIMARY KEY(`taskId`, `claim`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `dependencies` (
	`taskId` integer NOT NULL,
	`onId` integer NOT NULL,
	`met` integer NOT NULL,
	PRIMARY KEY(`taskId`, `onId`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `dependencies_unmet` ON `dependencies` (`onId`,`taskId`) WHERE met = 0;--> statement-breakpoint
ALTER TABLE `message_types` ADD `author` text;--> statement-breakpoint
ALTER TABLE `queues` ADD `blocked` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `queues` ADD `delayed` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `tasks` ADD `postponements` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `tasks` ADD `notBeforeMs` integer;--> statement-breakpoint
ALTER TABLE `tasks` ADD `claimedAtMs` integer;--> statement-breakpoint
ALTER TABLE `tasks` ADD `progress` text;