import { defineFeature } from "../core/feature.ts";
import { checkEdit } from "./check-edit.ts";
import { listEditedFiles } from "./edited-files.ts";
import { listRefusals, listReservationWaits } from "./line/listing.ts";
import { lapsePlaces } from "./line/turns.ts";
import { waitForChange } from "./line/wait-for-change.ts";
import { release } from "./release.ts";
import { checkReservations, reservePaths } from "./reserve.ts";
import { listEdits, settleEdits } from "./settle-edits.ts";

export default defineFeature({
  rules: {
    list_edited_files: listEditedFiles,
    file_reservation_paths: reservePaths,
    check_file_reservations: checkReservations,
    release_file_reservations: release,
    check_edit: checkEdit,
    wait_for_change: waitForChange,
    settle_edits: settleEdits,
    list_edits: listEdits,
    list_reservation_waits: listReservationWaits,
    list_refusals: listRefusals,
  },
  timedJobs: [lapsePlaces],
});
