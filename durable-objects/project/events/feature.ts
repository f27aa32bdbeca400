import { defineFeature } from "../core/feature.ts";
import { listEvents } from "./events.ts";
import { listRecentEvents } from "./recent.ts";

export default defineFeature({
  rules: {
    list_events: listEvents,
    list_recent_events: listRecentEvents,
  },
});
