import { defineFeature } from "../core/feature.ts";
import { lapseHolds } from "./holds.ts";
import { getThread, listUnacknowledged, readInbox, waitForMail } from "./inbox.ts";
import * as types from "./message-types.ts";
import { listPins, pinMessage } from "./pinned.ts";
import { acknowledgeMessage, getMessage, markMessageRead } from "./read-state.ts";
import { replays } from "./replay.ts";
import { replyMessage, sendMessage, sendMessageBatch } from "./send.ts";
import { summarizeThread } from "./summary.ts";
import { listThreads } from "./threads.ts";
import { fetchOutbox, fetchTopic, listMail } from "./views.ts";

export default defineFeature({
  rules: {
    send_message: sendMessage,
    send_message_batch: sendMessageBatch,
    reply_message: replyMessage,
    fetch_inbox: readInbox,
    wait_for_mail: waitForMail,
    get_message: getMessage,
    get_thread: getThread,
    summarize_thread: summarizeThread,
    fetch_topic: fetchTopic,
    fetch_outbox: fetchOutbox,
    list_messages: listMail,
    list_threads: listThreads,
    pin_message: pinMessage,
    list_pins: listPins,
    mark_message_read: markMessageRead,
    acknowledge_message: acknowledgeMessage,
    list_unacknowledged: listUnacknowledged,
    define_message_type: types.defineMessageType,
    list_message_types: types.listMessageTypes,
    get_message_type: types.getMessageType,
  },
  replays,
  timedJobs: [lapseHolds],
});
