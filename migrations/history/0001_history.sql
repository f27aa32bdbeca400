CREATE TABLE `messages` (
	`key` integer PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`project` text NOT NULL,
	`id` integer NOT NULL,
	`createdAtUs` integer NOT NULL,
	`threadId` text,
	`topic` text,
	`messageType` text,
	`sender` text NOT NULL,
	`importance` text NOT NULL,
	`ackRequired` integer NOT NULL,
	`bytes` integer NOT NULL,
	`subject` text NOT NULL,
	`recipients` text NOT NULL,
	`attachments` text NOT NULL,
	`payload` text NOT NULL,
	`body` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `projects` (
	`id` integer PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`bytes` integer NOT NULL,
	`countedKey` integer NOT NULL,
	`warning` text
);
--> statement-breakpoint
CREATE INDEX `projects_with_warning` ON `projects` (`workspace`) WHERE warning is not null;--> statement-breakpoint
CREATE TABLE `workspaces` (
	`name` text PRIMARY KEY NOT NULL,
	`bytes` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
-- Each project fills the new tables from its object. The new index has another name, so that an
-- object that still runs the earlier version fails to search, and gives no wrong answer.
DROP TABLE `message_terms`;
--> statement-breakpoint
-- Terms arrive folded, split and tagged with their workspace, so the tokenizer only splits at spaces.
-- Nothing asks FTS5 for a rank, so it keeps no sizes, which saves each message a row.
CREATE VIRTUAL TABLE `message_index` USING fts5(subject, body, payload, labels, columnsize = 0, tokenize = "ascii tokenchars '+#~='");
--> statement-breakpoint
-- Deleting a message then removes its terms at once, and not at some later merge.
INSERT INTO `message_index` (`message_index`, `rank`) VALUES ('secure-delete', 1);
--> statement-breakpoint
CREATE TRIGGER `projects_changed` AFTER UPDATE OF `bytes` ON `projects` WHEN new.bytes != old.bytes
BEGIN
	INSERT INTO `workspaces` (`name`, `bytes`) VALUES (new.workspace, new.bytes - old.bytes)
	ON CONFLICT DO UPDATE SET `bytes` = `bytes` + new.bytes - old.bytes;
END;
--> statement-breakpoint
CREATE TRIGGER `projects_deleted` AFTER DELETE ON `projects`
BEGIN
	UPDATE `workspaces` SET `bytes` = `bytes` - old.bytes WHERE `name` = old.workspace;
END;
