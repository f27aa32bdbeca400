CREATE TABLE `erasures` (
	`id` integer PRIMARY KEY NOT NULL,
	`messageIds` text NOT NULL,
	`requests` text NOT NULL,
	`afterSeq` integer NOT NULL,
	`lastSeq` integer NOT NULL,
	`afterReceipt` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `places` (
	`pattern` text NOT NULL,
	`waiterId` integer NOT NULL,
	PRIMARY KEY(`pattern`, `waiterId`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `wanted_patterns` (
	`pattern` text PRIMARY KEY NOT NULL,
	`anchored` integer NOT NULL,
	`head` text NOT NULL,
	`tail` text NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `wanted_patterns_by_head` ON `wanted_patterns` (`head`) WHERE anchored = 1;--> statement-breakpoint
CREATE INDEX `wanted_patterns_by_tail` ON `wanted_patterns` (`anchored`,`tail`);--> statement-breakpoint
DROP INDEX `deliveries_flagged`;--> statement-breakpoint
CREATE INDEX `deliveries_urgent` ON `deliveries` (`agentId`,`messageId`) WHERE urgent = 1;--> statement-breakpoint
CREATE INDEX `deliveries_urgent_unread` ON `deliveries` (`agentId`,`messageId`) WHERE urgent = 1 and readAtMs is null;--> statement-breakpoint
CREATE INDEX `deliveries_owed` ON `deliveries` (`agentId`,`messageId`) WHERE owesAck = 1;--> statement-breakpoint
CREATE INDEX `events_of_deaths` ON `events` (`seq`) WHERE type = 'task.died';--> statement-breakpoint
CREATE INDEX `messages_by_type` ON `messages` (messageType collate nocase) WHERE messageType is not null;--> statement-breakpoint
CREATE INDEX `waiters_by_agent` ON `waiters` (`agentId`);