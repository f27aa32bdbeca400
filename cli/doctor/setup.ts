import { findCheckout } from "../checkout/checkout.ts";
import { DIALECTS } from "../clients/index.ts";
import { shortPath } from "../setup/apply.ts";
import { faultOf } from "../setup/command.ts";
import { committedNote } from "../setup/committed.ts";
import { valuesIn } from "../setup/document.ts";
import { gatePath, gateText, isOn } from "../setup/gate.ts";
import { installationOf, installedClients } from "../setup/installed.ts";
import { type Installation, readRecord, type SetupRecord } from "../setup/record.ts";
import { SettingsFile } from "../setup/settings-file.ts";
import { addingSteps, siteOf } from "../setup/steps.ts";
import { isActionable } from "../system/exit.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

const INIT = "Run agent-mail init.";

/** Checks what `init` set up for this user and this repository. It needs no server. */
export async function diagnoseSetup(): Promise<Finding[]> {
  try {
    const { path, commonDir } = await findCheckout();
    const record = readRecord();
    const clients = installedClients().map((client) => installationOf(client, record));
    if (!record.command && clients.length === 0) return [];
    const committed = commonDir && committedNote(path);
    return [
      checkGate(record, commonDir ? undefined : path),
      // Before the first init, one warning says it all.
      ...(record.command ? clients : []).map((each) => checkClient(each, record)),
      ...(committed ? [warning(committed.found, committed.mend)] : []),
    ];
  } catch (error) {
    return [faultIn("The set-up", error)];
  }
}

function faultIn(subject: string, error: unknown): Finding {
  if (!isActionable(error)) throw error;
  return problem(`${subject} has a fault: ${error.message}`);
}

function checkGate({ command }: SetupRecord, plainFolder: string | undefined): Finding {
  const fault = command && faultOf(command);
  if (fault)
    return problem(`Hooks can't start the command, so nothing is checked: ${fault}.`, INIT);
  if (plainFolder) {
    const found = `${plainFolder} is not a git checkout, so sessions that start here are not checked.`;
    return warning(found, "Start them in a clone or a git worktree.");
  }
  if (!command || !isOn(".")) return warning("Agent Mail is off in this repository.", INIT);
  // Its last lines name the Node that wrote it, which need not be this one.
  const [written, wanted] = [new SettingsFile(gatePath()).text, gateText(command)].map((text) =>
    text?.replace(/^node=.*$/m, ""),
  );
  return written === wanted
    ? ok("Agent Mail is on in this repository.")
    : warning(`${shortPath(gatePath())} is out of date.`, INIT);
}

function checkClient(installation: Installation, record: SetupRecord): Finding {
  const { title } = DIALECTS[installation.client];
  const mend = `Run agent-mail init ${installation.client}.`;
  if (!record.installations.includes(installation)) {
    return warning(`${title} is not set up, so it is neither protected nor told of mail.`, mend);
  }
  const site = siteOf(installation);
  for (const { path, revise } of addingSteps(site)) {
    try {
      const { text } = new SettingsFile(path);
      if (revise(text, undefined).text === text) continue;
      return warning(`${title}'s entries in ${shortPath(path)} are missing or out of date.`, mend);
    } catch (error) {
      return faultIn(shortPath(path), error);
    }
  }
  const obstacle = site.layout.obstacle?.(valuesIn(site.folder));
  if (obstacle) return warning(`${title} is set up, but does not run our hooks.`, obstacle);
  return ok(`${title} is set up.`);
}
