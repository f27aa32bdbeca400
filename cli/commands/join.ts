import { findCheckout } from "../checkout/checkout.ts";
import { clientFor } from "../connection/client.ts";
import { JSON_FLAG } from "../connection/identity.ts";
import { moveRepository } from "../connection/project.ts";
import { loadSettings } from "../connection/settings.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";

const USAGE = {
  usage: "join PROJECT | --new",
  about: `Puts this repository in a project, where the command could not tell or chose wrongly.

Every clone with the same remote follows. Mail and reservations stay in the project that has them.`,
  positionals: [0, 1],
  flags: {
    new: { type: "boolean", help: "Gives it a project of its own, as for a copy of a template" },
    ...JSON_FLAG,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [project],
  } = parseFlags(args, USAGE);
  if ((project === undefined) !== (values.new ?? false)) {
    throw misuse(USAGE, "Give either a project or --new.");
  }
  const checkout = await findCheckout();
  if (checkout.remote === undefined) throw new CliError("Run this in a git checkout.", EXIT.usage);
  const { slug, apartFrom } = await moveRepository(clientFor(loadSettings()), checkout, project);
  const apart = apartFrom.length > 0 ? `, apart from ${apartFrom.join(" and ")}` : "";
  show(
    values.json,
    { project: slug, apart_from: apartFrom },
    () =>
      `This repository is in the project ${slug}${apart}. Restart any session that is open in it.`,
  );
}
