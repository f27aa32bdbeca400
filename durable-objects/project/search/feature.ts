import { defineFeature } from "../core/feature.ts";
import { rebuildSearchIndex, searchMessages } from "./search.ts";

export default defineFeature({
  rules: {
    search_messages: searchMessages,
    rebuild_search_index: rebuildSearchIndex,
  },
});
