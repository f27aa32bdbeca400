import { isRefusal } from "../../client/error.ts";
import { authorOf, extentOf } from "../../contract/changes-brief.ts";
import { patchOf } from "../changes/judge.ts";
import { type Refused, refusedIn } from "../changes/refused.ts";
import type { Standing } from "../changes/standing.ts";
import { ChangeTracker } from "../changes/tracker.ts";
import { numberText, targetName } from "../changes/wording.ts";
import { readStatus } from "../checkout/status.ts";
import { type Connection, connect } from "../connection/connect.ts";
import { AGENT_FLAGS, registering } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { safeLine, safeText } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "conflicts [--diff | --all | --dismiss BRANCH | --undismiss BRANCH | --dismissed]",
  about:
    "Tells the server which lines this checkout has changed, and lists what would conflict with them, on the target or in other checkouts. It exits with 3 if there is anything.",
  positionals: [0, 0],
  flags: {
    diff: { type: "boolean", help: "Also shows each other change, if this machine has it" },
    all: { type: "boolean", help: "Lists the conflicts between all of the project's checkouts" },
    dismiss: { type: "string", value: "BRANCH", help: "Silences a branch, or a pattern: 'try/*'" },
    undismiss: { type: "string", value: "BRANCH", help: "Undoes --dismiss" },
    dismissed: { type: "boolean", help: "Lists what is dismissed" },
    ...AGENT_FLAGS,
  },
} as const;

const UNCERTAIN = "unknown: fetch to compare";

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags(args, USAGE);
  const { diff, all, dismiss, undismiss, dismissed, json } = values;
  if ([diff, all, dismiss, undismiss, dismissed].filter((flag) => flag !== undefined).length > 1) {
    throw misuse(USAGE, "Give only one of those flags.");
  }
  const connection = await connect({ project: values.project, sameVersion: true });
  const { mail } = connection;
  const branch = dismiss ?? undismiss;
  if (branch !== undefined) {
    const result = await mail.call("dismiss_branch", { branch, dismissed: dismiss !== undefined });
    const outcome = undismiss ? "count again" : "no longer cause warnings in this project";
    show(json, result, () => safeLine(`Changes on ${branch} ${outcome}.`));
    return EXIT.ok;
  }
  if (dismissed) {
    showList(
      json,
      await take(mail, "list_dismissed_branches", {}),
      "No branch is dismissed.",
      (rows) =>
        table(rows, { BRANCH: (row) => row.branch, DISMISSED: (row) => when(row.dismissed_ts) }),
    );
    return EXIT.ok;
  }
  const agent = values.as ?? connection.settings.agent;
  const found = all ? await showAll(connection, json) : await showOwn(connection, agent, values);
  return found > 0 ? EXIT.conflict : EXIT.ok;
}

async function showAll({ mail }: Connection, asJson: boolean | undefined): Promise<number> {
  const list = await take(mail, "list_conflicts", {});
  showList(asJson, list, "No checkouts are heading for a conflict.", (files) =>
    table(
      files.flatMap(({ path, conflicts }) => conflicts.map((each) => ({ path, ...each }))),
      {
        FILE: ({ path }) => path,
        WHERE: ({ lines, certain }) => (certain ? extentOf(lines) : UNCERTAIN),
        BETWEEN: ({ between }) => between.map(authorOf).join(" and "),
      },
    ),
  );
  return list.result.length;
}

/** With no history in common with the target, "no conflicts" would be a guess. */
function requireTarget({ heads, base, isShallow, remote, target, refs }: Standing): void {
  if (base || heads.length === 0 || (!isShallow && (!remote || !target || refs.has(target.ref))))
    return;
  const fetch = `git fetch ${isShallow ? "--unshallow " : ""}${remote} '+refs/heads/*:refs/remotes/${remote}/*'`;
  throw new CliError(
    `Could not check for conflicts: this clone lacks the history that joins HEAD to its target. Run: ${fetch}`,
  );
}

type Row = Omit<Refused, "atMs"> & { source: string; refused: boolean };

/** What edits were lately refused for, as long as that other change is still there. */
async function stillRefused(tracker: ChangeTracker, { incoming }: Standing): Promise<Row[]> {
  const refused = await refusedIn(tracker.checkout);
  const others = await tracker.othersIn(refused.flatMap(({ other }) => other?.path ?? []));
  return refused.flatMap(({ atMs, ...row }) => {
    const other = others.find((each) => keyOf({ ...row, other: each }) === keyOf(row));
    const isThere = row.other ? other : incoming.has(row.path);
    return isThere ? { ...row, other, source: "", refused: true } : [];
  });
}

function keyOf({ path, other }: Pick<Row, "path" | "other">): string {
  return JSON.stringify([path, other?.path, other?.checkout, other?.source]);
}

async function showOwn(
  connection: Connection,
  agent: string | undefined,
  { json, diff }: { json?: boolean | undefined; diff?: boolean | undefined },
) {
  const { mail, checkout } = connection;
  if (!checkout.gitDir) {
    throw new CliError("Run this in a git checkout, or pass --all and --project.", EXIT.usage);
  }
  const tracker = new ChangeTracker(mail, checkout.path);
  const status = await readStatus(checkout.path);
  const report = () => tracker.refresh(status, { agent_name: agent });
  await (agent ? registering({ ...connection, agent }, report) : report()).catch(async (error) => {
    // A key that only reads can compare, although it can't report.
    if (!isRefusal(error, "FORBIDDEN")) throw error;
    if ((await mail.call("health_check", {})).role !== "read") throw error;
  });
  requireTarget(await tracker.standing());
  const { standing, findings, numbers } = await tracker.conflicts(status);
  const found = [
    ...(await stillRefused(tracker, standing)).reverse(),
    ...findings.map((finding) => ({ ...finding, refused: false })),
  ];
  const target = standing.position.target ?? null;
  const onTarget = { checkout: "", agent: null, branch: target, state: "merged" } as const;
  const conflicts = [];
  for (const row of new Map(
    found.map((each) => [`${each.source} ${keyOf(each)}`, each]),
  ).values()) {
    const { path, source, lines, certain, refused, other } = row;
    const { checkout, agent, branch, state } = other ?? onTarget;
    const changed_ts =
      other?.changed_ts ?? new Date((standing.position.tip?.time ?? 0) * 1000).toISOString();
    const patch = diff ? await patchOf(standing, path, other) : undefined;
    const rest = { with: { checkout, agent, branch, state, changed_ts }, patch };
    conflicts.push({ path, source, lines, certain, refused, ...rest });
  }
  const rows = conflicts.sort((a, b) => a.path.localeCompare(b.path));
  show(json, { target, conflicts: rows }, () => {
    const list = table(rows, {
      FILE: ({ path, source, refused }) =>
        `${path}${refused ? " (refused edit)" : source && ` (${source})`}`,
      WHERE: ({ lines, certain }) => (certain ? extentOf(lines) : UNCERTAIN),
      CHANGED: (row) => when(row.with.changed_ts),
      BY: (row) => (row.with.checkout ? authorOf(row.with) : targetName(standing)),
    });
    const patches = (diff ? rows : []).map(({ path, patch, with: other }) => {
      const quoted = patch && safeText(patch.trimEnd()).replace(/^/gm, "> ");
      return `\n${safeLine(`${path}, by ${authorOf(other)}:`)}\n${quoted || "This machine does not have the change."}`;
    });
    const none = `No conflicts with ${target ? `${target} or ` : ""}other checkouts.`;
    return [rows.length > 0 ? list : safeLine(none), ...numbers.map(numberText), ...patches].join(
      "\n",
    );
  });
  return rows.length;
}
