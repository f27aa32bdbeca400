import { rmSync } from "node:fs";
import { join } from "node:path";
import { findCheckout } from "../checkout/checkout.ts";
import { CLIENT_NAMES } from "../clients/index.ts";
import { treesOf, uninstall as uninstallGuard } from "../guard/install.ts";
import { removeQueues } from "../landing/queue.ts";
import { forgetCopies } from "../recovery/copies.ts";
import { takeSteps } from "../setup/apply.ts";
import { committedSteps } from "../setup/committed.ts";
import { gatePath, listPath, MARKER } from "../setup/gate.ts";
import { installationOf } from "../setup/installed.ts";
import { readRecord, recordPath } from "../setup/record.ts";
import { everyWish, ownFile, removingSteps, siteOf } from "../setup/steps.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { parseFlags } from "../terminal/flags.ts";
import { print, warn } from "../terminal/print.ts";

const LEFT_OVERS = "this clone's guard and landing worktree, and the copies that recover keeps";

const USAGE = {
  usage: "uninstall [--committed] [--dry-run]",
  about: `Undoes init: takes Agent Mail out of your clients' settings, and turns it off in every repository.
It also removes ${LEFT_OVERS}.
The rest of each file stays as it was, and so do your login and the server's data.`,
  flags: {
    committed: {
      type: "boolean",
      help: "Instead, take out what an earlier init wrote into this repository",
    },
    "dry-run": { type: "boolean", help: "Show what would change, and change nothing" },
  },
} as const;

const UNFINISHED = "Mend what was left, and run uninstall again.";

async function uninstallCommitted(dryRun: boolean): Promise<void> {
  const { path: top, commonDir } = await findCheckout();
  if (!commonDir) throw new CliError("Run uninstall --committed in a git checkout.", EXIT.usage);
  const record = { installations: [], files: {}, folders: [] };
  const { changed, left } = await takeSteps(committedSteps(top), { dryRun, record, top });
  if (left > 0) throw new CliError(UNFINISHED);
  if (changed === 0) print("This checkout has nothing that an earlier init wrote.");
  else if (!dryRun) print("\nCommit this. From then on, each teammate needs agent-mail init.");
}

async function removeLeftOvers(): Promise<void> {
  forgetCopies();
  const { path, commonDir, settings } = await findCheckout();
  if (!commonDir) return;
  rmSync(join(commonDir, MARKER), { force: true });
  for (const tree of await removeQueues(path, (await treesOf(path)).worktrees)) {
    warn(`A landing is under way in ${tree}. Run uninstall again once it is over.`);
  }
  if (settings.has("command")) await uninstallGuard();
}

async function uninstall(dryRun: boolean): Promise<void> {
  const record = readRecord();
  // Settings that were copied from another machine are in no record.
  const current = CLIENT_NAMES.map((client) => installationOf(client, record));
  const steps = [...new Set([...record.installations, ...current])].flatMap((each) =>
    removingSteps(siteOf(each, everyWish())),
  );
  const list = ownFile(listPath(), undefined);
  const { left } = await takeSteps([...steps, list], { dryRun, record });
  // An entry that was left still needs the gate, and the next try needs the record.
  const rest = left > 0 ? [] : [gatePath(), recordPath()].map((path) => ownFile(path, undefined));
  await takeSteps(rest, { dryRun, record });
  if (dryRun) print(`Would remove ${LEFT_OVERS}.`);
  else await removeLeftOvers();
  if (left > 0) throw new CliError(UNFINISHED);
  if (!dryRun)
    print(
      "Agent Mail is off, and its recovery copies are deleted. Restart any client that is running.",
    );
}

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, USAGE);
  await (values.committed ? uninstallCommitted : uninstall)(values["dry-run"] ?? false);
  return undefined;
}
