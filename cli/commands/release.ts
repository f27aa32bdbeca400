import { AgentMailError } from "../../client/error.ts";
import { releasedLine } from "../../contract/reservations-brief.ts";
import { ChangeTracker } from "../changes/tracker.ts";
import { resolvePatterns } from "../checkout/patterns.ts";
import { readStatus } from "../checkout/status.ts";
import { AGENT_FLAGS, type AgentConnection, connectAsAgent } from "../connection/identity.ts";
import { EXIT } from "../system/exit.ts";
import { reasonOf } from "../system/log.ts";
import { misuse, parseFlags, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine, warn } from "../terminal/print.ts";

const USAGE = {
  usage: "release PATH... | --all",
  about: `Releases your reservations, and gives up your session's uncommitted edits of these paths.
It exits with 4 if one was never yours.`,
  positionals: [0, Infinity],
  flags: {
    id: {
      type: "string",
      multiple: true,
      value: "ID",
      help: "A reservation's id, in place of a path",
    },
    all: { type: "boolean", help: "Releases all that you hold" },
    ...AGENT_FLAGS,
  },
} as const;

/** Whoever takes the files next should hear what was done to them, even from an agent with no hooks. */
async function reportChanges({ mail, agent, checkout }: AgentConnection): Promise<void> {
  try {
    const status = await readStatus(checkout.path);
    await new ChangeTracker(mail, checkout.path).refresh(status, { agent_name: agent });
  } catch (error) {
    // The release goes on. If it is refused for the same cause, it says so in its own words.
    if (!(error instanceof AgentMailError))
      warn(`Your changes were not reported. ${reasonOf(error)}`);
    else if (error.retryable) throw error;
  }
}

export async function run(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  // A list of paths that came out empty must not come to mean all of them.
  if ([positionals.length > 0, values.id, values.all].filter(Boolean).length !== 1) {
    throw misuse(USAGE, "Give one of: paths, --id or --all.");
  }
  const file_reservation_ids = values.id?.map((id) => wholeNumber("--id", id));
  const connection = await connectAsAgent(values);
  const { mail, agent, files, checkout } = connection;
  const start = { folder: process.cwd(), typed: true };
  const paths =
    positionals.length > 0 ? await resolvePatterns(files, positionals, start) : undefined;
  if (checkout.gitDir && values.project === undefined) await reportChanges(connection);
  const result = await mail.call("release_file_reservations", {
    agent_name: agent,
    paths,
    file_reservation_ids,
  });
  const { skipped = [] } = result;
  show(values.json, result, () =>
    [
      releasedLine(result),
      ...skipped.map(({ id, path, reason, held_as }) =>
        safeLine(
          `Skipped ${path ?? id}: ${held_as ? `you hold it as ${held_as}, so release that` : reason}.`,
        ),
      ),
    ].join("\n"),
  );
  const neverHeld = skipped.some(
    ({ reason }) => reason !== "expired" && reason !== "already released",
  );
  return neverHeld ? EXIT.notFound : EXIT.ok;
}
