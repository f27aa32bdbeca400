ALTER TABLE `projects` ADD `inHistory` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
CREATE INDEX `projects_to_move` ON `projects` (`workspace`,`inHistory`) WHERE inHistory = 0;