import { defineFeature } from "../core/feature.ts";
import { listEvents } from "./events.ts";

export default defineFeature({
  rules: {
    list_events: listEvents,
  },
});
