import { existsSync } from "node:fs";
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../clients/index.ts";
import { chosenFor } from "../clients/settings.ts";
import { isOnPath } from "./command.ts";
import type { Installation, SetupRecord } from "./record.ts";

/** The clients that this user has: those that are on the PATH, or have a settings folder. */
export function installedClients(): ClientName[] {
  return CLIENT_NAMES.filter((client) => {
    const { settings } = DIALECTS[client];
    return isOnPath(settings.command) || existsSync(settings.folder(chosenFor(settings)));
  });
}

/** The installation that the client would use if it were started from here. It may be a new one. */
export function installationOf(client: ClientName, { installations }: SetupRecord): Installation {
  const chosen = chosenFor(DIALECTS[client].settings);
  const known = installations.find((each) => each.client === client && each.chosen === chosen);
  return known ?? { client, chosen, allTools: false };
}
