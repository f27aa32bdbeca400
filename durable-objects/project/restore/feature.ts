import { defineFeature, nothingToReplay } from "../core/feature.ts";
import { restoreProject } from "./restore.ts";

export default defineFeature({
  rules: {
    restore_project: restoreProject,
  },
  replays: {
    "project.created": nothingToReplay,
    "project.restored": nothingToReplay,
  },
});
