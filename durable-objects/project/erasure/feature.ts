import { defineFeature, nothingToReplay } from "../core/feature.ts";
import { purgeOldMessages } from "./purge.ts";
import { redactMessage } from "./redact.ts";

export default defineFeature({
  rules: {
    redact_message: redactMessage,
    purge_old_messages: purgeOldMessages,
  },
  replays: {
    "message.redacted": nothingToReplay,
    "message.purged": nothingToReplay,
  },
});
