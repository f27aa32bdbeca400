import { AGENT_FLAGS } from "../connection/identity.ts";
import { diagnoseConnection } from "../doctor/connection.ts";
import type { Finding } from "../doctor/finding.ts";
import { diagnoseGuard } from "../doctor/guard.ts";
import { diagnoseGit, diagnoseLog } from "../doctor/machine.ts";
import { diagnoseSetup } from "../doctor/setup.ts";
import { EXIT } from "../system/exit.ts";
import { parseFlags } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";

function describe({ level, found, mend }: Finding): string {
  return `${level.padEnd(9)}${safeLine(found)}${mend ? `\n${" ".repeat(9)}${safeLine(mend)}` : ""}`;
}

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags(args, {
    usage: "doctor",
    about:
      "Checks git, the settings, server, key, project and agent, and this checkout's guard and coding agents.\nIt says how to mend what is wrong, and lists what has failed in the background.",
    flags: AGENT_FLAGS,
  });
  const findings = [
    await diagnoseGit(),
    ...(await diagnoseConnection(values)),
    ...(await diagnoseGuard()),
    ...(await diagnoseSetup()),
    ...diagnoseLog(),
  ];
  const ok = findings.every(({ level }) => level !== "problem");
  show(values.json, { ok, findings }, () => findings.map(describe).join("\n"));
  return ok ? EXIT.ok : EXIT.failed;
}
