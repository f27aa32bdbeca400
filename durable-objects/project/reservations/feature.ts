import { defineFeature } from "../core/feature.ts";
import { expireReservations } from "./expiry.ts";
import * as manage from "./manage.ts";
import { replays } from "./replay.ts";
import { rememberRoot, removeRoot } from "./roots.ts";

export default defineFeature({
  rules: {
    // The Worker does the directory's part of these two, and completes their results.
    join_checkout(tx) {
      rememberRoot(tx, true);
      return { project: null, maybe_also: [] };
    },
    remove_project_alias: (tx, { path }) => ({ removed: removeRoot(tx, path) }),
    list_file_reservations: manage.listReservations,
    renew_file_reservations: manage.renewReservations,
    transfer_file_reservations: manage.transferReservations,
    force_release_file_reservation: manage.forceReleaseReservation,
  },
  replays,
  timedJobs: [expireReservations],
});
