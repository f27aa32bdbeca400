import { defineFeature } from "../core/feature.ts";
import { ensureProject, prepareThread, reservationCycle, startSession } from "./macros.ts";
import { projectStatus } from "./status.ts";

export default defineFeature({
  rules: {
    macro_start_session: startSession,
    ensure_project: ensureProject,
    project_status: projectStatus,
    macro_prepare_thread: prepareThread,
    macro_file_reservation_cycle: reservationCycle,
  },
});
