import { report } from "../backup/report.ts";
import { restoreProject } from "../backup/restore.ts";
import { adminClient, JSON_FLAG } from "../connection/identity.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";

const USAGE = {
  usage: "restore DIR...",
  about:
    "Restores each export into an empty project. If it is cut off, run it again. It needs an admin key.",
  positionals: [1, Infinity],
  flags: {
    project: {
      type: "string",
      value: "PROJECT",
      help: "A name, path or remote, in place of the export's own",
    },
    ...JSON_FLAG,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  if (values.project && positionals.length > 1) throw misuse(USAGE, "--project takes one folder.");
  const server = await adminClient();
  for (const folder of positionals) {
    report(values.json, "Restored", folder, await restoreProject(server, folder, values.project));
  }
}
