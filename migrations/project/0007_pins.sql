CREATE TABLE `pins` (
	`position` integer PRIMARY KEY NOT NULL,
	`messageId` integer NOT NULL,
	`agent` text NOT NULL,
	`atMs` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `pins_by_message` ON `pins` (`messageId`);