import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { JSON_FLAG } from "../connection/identity.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";

const USAGE = {
  usage: "import storage.sqlite3 [--archive DIR]",
  about:
    "Brings the projects of an mcp_agent_mail database to this server. It only reads the source. If it is cut off, run it again. It needs an admin key.",
  positionals: [1, 1],
  flags: {
    archive: { type: "string", value: "DIR", help: "Its archive folder, which has attachments" },
    only: {
      type: "string",
      multiple: true,
      value: "SOURCE",
      help: "Imports just this project, by its slug or path; repeat it for more",
    },
    project: {
      type: "string",
      multiple: true,
      value: "SOURCE=NAME",
      help: "Gives a project another name, path or remote here",
    },
    "dry-run": { type: "boolean", help: "Says what it would do, and changes nothing" },
    ...JSON_FLAG,
  },
} as const;

function archiveFor(file: string, given: string | undefined): string | undefined {
  if (given === undefined) {
    const usual = [dirname(file), join(homedir(), ".mcp_agent_mail_git_mailbox_repo")];
    return usual.find((folder) => existsSync(join(folder, "projects")));
  }
  if (statSync(given, { throwIfNoEntry: false })?.isDirectory()) return given;
  throw misuse(USAGE, `--archive ${given} is not a folder.`);
}

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [file = ""],
  } = parseFlags(args, USAGE);
  const archive = archiveFor(file, values.archive);
  // It loads SQLite and the contract's schemas, which --help has no use for.
  const { importFile } = await import("../import/run.ts");
  await importFile(file, archive, values);
}
