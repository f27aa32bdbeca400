import { defineFeature } from "../core/feature.ts";
import { saveBounce } from "../peers/queue.ts";

export default defineFeature({
  replays: {
    "message.bounced": (tx, { id, agent, error }) => saveBounce(tx, id, agent, error),
  },
});
