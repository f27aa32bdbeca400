import { join } from "node:path";
import { exportProject } from "../backup/export.ts";
import { report } from "../backup/report.ts";
import { connect } from "../connection/connect.ts";
import { adminClient, ifFound, PROJECT_FLAGS } from "../connection/identity.ts";
import { loadSettings } from "../connection/settings.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { warn } from "../terminal/print.ts";

const USAGE = {
  usage: "export DIR [--all]",
  about:
    "Writes a project's archive and attachments to a folder, or brings that up to date. It needs an admin key.",
  positionals: [1, 1],
  flags: {
    all: { type: "boolean", help: "Exports every project that the key reaches, each to DIR/SLUG" },
    ...PROJECT_FLAGS,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [folder],
  } = parseFlags(args, USAGE);
  if (!folder) throw misuse(USAGE, "The folder's name is empty.");
  if (values.all && values.project) throw misuse(USAGE, "Give --all or --project, not both.");
  const settings = loadSettings();
  const server = await adminClient(settings);
  if (values.all) {
    for await (const { slug } of server.list("list_projects", {})) {
      const into = join(folder, slug);
      try {
        const exported = await exportProject(server.inProject(slug), settings, into);
        report(values.json, "Exported", into, exported);
      } catch (error) {
        if (await ifFound(server.call("project_status", { project_key: slug }))) throw error;
        warn(`${slug} has been deleted, so it was not exported.`);
      }
    }
    return;
  }
  const { mail } = await connect({ project: values.project, retries: 4 });
  report(values.json, "Exported", folder, await exportProject(mail, settings, folder));
}
