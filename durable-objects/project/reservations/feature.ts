import { defineFeature } from "../core/feature.ts";
import { listReservationWaits } from "./blocking.ts";
import { expireReservations } from "./expiry.ts";
import * as manage from "./manage.ts";
import { replays } from "./replay.ts";
import { checkReservations, reservePaths } from "./reserve.ts";
import { rememberRoot, removeRoot } from "./roots.ts";

export default defineFeature({
  rules: {
    // The Worker does the directory's part of these two, and completes their results.
    join_checkout(tx) {
      rememberRoot(tx, true);
      return { project: null, maybe_also: [] };
    },
    remove_project_alias: (tx, { path }) => ({ removed: removeRoot(tx, path) }),
    file_reservation_paths: reservePaths,
    check_file_reservations: checkReservations,
    list_file_reservations: manage.listReservations,
    list_reservation_waits: listReservationWaits,
    renew_file_reservations: manage.renewReservations,
    release_file_reservations: manage.releaseReservations,
    transfer_file_reservations: manage.transferReservations,
    force_release_file_reservation: manage.forceReleaseReservation,
  },
  replays,
  timedJobs: [expireReservations],
});
