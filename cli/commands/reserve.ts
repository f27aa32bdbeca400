import type { Result } from "../../client/index.ts";
import { count, textOf } from "../../contract/brief.ts";
import { type Notes, noteLines } from "../../contract/changes-brief.ts";
import type { Conflict } from "../../contract/reservations.ts";
import { withLackedOnly } from "../changes/notes.ts";
import { resolvePatterns } from "../checkout/patterns.ts";
import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS, connectAsAgent, registering } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { holdReservation, reserveInOrder } from "../exec/hold.ts";
import { runHolding } from "../exec/run-holding.ts";
import { describeConflicts, HELD } from "../mail/reservations.ts";
import { EXIT } from "../system/exit.ts";
import { misuse, parseFlags, seconds } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { warn } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

type Grant = Result<"file_reservation_paths">;

const USAGE = {
  usage: "reserve PATH... [--reason TEXT] [--ttl 1h]",
  about:
    "Reserves paths or quoted globs, all or none. Asking again extends them. A conflict exits with 3.",
  positionals: [0, Infinity],
  flags: {
    reason: { type: "string", short: "r", value: "TEXT", help: "What others are told" },
    ttl: { type: "string", value: "TIME", help: "How long to hold them, in place of 1h" },
    shared: { type: "boolean", help: "Lets others hold them too" },
    wait: {
      type: "string",
      value: "TIME",
      default: "0",
      help: "How long to wait for a conflict to clear",
    },
    any: { type: "boolean", help: "Reserves only the first that is free" },
    exec: {
      type: "string",
      short: "x",
      value: "CMD",
      help: "Holds them just while this runs, with their names in AGENT_MAIL_RESERVED",
    },
    "take-over": { type: "boolean", help: "Takes them from a holder whose session has ended" },
    check: { type: "boolean", help: "Only looks at who else holds them" },
    list: { type: "boolean", short: "l", help: "Lists every reservation in the project" },
    ...AGENT_FLAGS,
  },
} as const;

export async function run(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  if ((positionals.length === 0) !== (values.list ?? false)) {
    throw misuse(USAGE, "Give either paths or --list.");
  }
  if (values.list) {
    const { mail } = await connect({ project: values.project });
    const list = await take(mail, "list_file_reservations", {});
    showList(values.json, list, "Nothing is reserved.", (rows) =>
      table(rows, { ID: ({ id }) => id, ...HELD }),
    );
    return;
  }

  const { any, reason, exec } = values;
  const waiting = {
    waitSeconds: seconds("--wait", values.wait),
    onWaiting: values.json ? undefined : sayWhoOnce(),
  };
  const typed = { folder: process.cwd(), typed: true };
  if (any && (values.shared || values.check)) {
    throw misuse(USAGE, "--any can't be used with --shared or --check.");
  }
  if (exec !== undefined) {
    const flags = ["ttl", "shared", "check", "take-over", "json"] as const;
    const other = flags.find((flag) => values[flag] !== undefined);
    if (other) throw misuse(USAGE, `--exec can't be used with --${other}.`);
    if (exec.trim() === "") throw misuse(USAGE, "--exec needs a command.");
    const connection = await connect({ project: values.project, repeatsDoubt: true });
    const paths = await resolvePatterns(connection.files, positionals, typed);
    const hold = await holdReservation(connection, {
      paths,
      any,
      reason,
      agent: values.as,
      ...waiting,
    });
    if (hold.held) return runHolding(exec, hold);
    warn(`The command was not run, because of:\n${describeConflicts(hold.conflicts)}`);
    return EXIT.conflict;
  }

  const terms = {
    ttl_seconds: seconds("--ttl", values.ttl ?? "1h"),
    reason,
    any,
    take_over: values["take-over"],
  };
  const connection = await connectAsAgent(values, { repeatsDoubt: true });
  const { mail, agent, files } = connection;
  const asked = {
    agent_name: agent,
    paths: await resolvePatterns(files, positionals, typed),
    exclusive: !values.shared,
  };
  if (values.check) {
    const result = await withLackedOnly(
      connection,
      await registering(connection, () => mail.call("check_file_reservations", asked)),
    );
    show(values.json, result, () =>
      withNotes(describeConflicts(result.conflicts) || "Nobody else holds them.", result),
    );
    return result.conflicts.length > 0 ? EXIT.conflict : EXIT.ok;
  }
  const grant = await withLackedOnly(
    connection,
    await registering(connection, () => reserveInOrder(mail, { ...asked, ...terms }, waiting)),
  );
  show(values.json, grant, () => withNotes(describe(grant), grant));
  return grant.code ? EXIT.conflict : EXIT.ok;
}

function sayWhoOnce(): (conflicts: Conflict[]) => void {
  let hasSaid = false;
  return (conflicts) => {
    if (!hasSaid) warn(`Waiting in line, because of:\n${describeConflicts(conflicts)}`);
    hasSaid = true;
  };
}

function withNotes(text: string, notes: Notes): string {
  return textOf([text, noteLines(notes)]);
}

function describe({ granted, conflicts, code }: Grant): string {
  if (code) return `Nothing was reserved, because of:\n${describeConflicts(conflicts)}`;
  const held = table(granted, {
    ID: ({ id }) => id,
    EXPIRES: ({ expires_ts }) => when(expires_ts),
    PATTERN: ({ path_pattern }) => path_pattern,
  });
  const others =
    conflicts.length > 0 ? `\nLeave these to their holders:\n${describeConflicts(conflicts)}` : "";
  return `Reserved ${count(granted.length, "pattern")}.\n${held}${others}`;
}
