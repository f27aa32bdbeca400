import { it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { fakePlayer, LAYOUTS, takeEveryWayOn } from "../support/ways-on.ts";

const server = await sharedServer();

it.each(LAYOUTS)(
  "gets a session past a conflict by every way on, between %s",
  { timeout: 240_000 },
  (layout) => takeEveryWayOn(server, layout, (user, tree) => fakePlayer(user, tree, "Bo")),
);
