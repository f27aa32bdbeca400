import { z } from "zod";
import { rows, term } from "./brief.ts";
import { CHANGE_LIMITS } from "./change-terms.ts";
import { authorOf, extentOf } from "./changes-brief.ts";
import { inProject, label, limited, maybeAsAgent, pageOf, pageSize, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const count = z.int().min(0);
const path = limited(z.string().min(1), "file_characters");
const checkout = label.min(1).describe("Names one working tree.");
const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})?$/, "must be a git object's id");
const blob = objectId.describe("Empty if there is no such file.");

/** `removed` lines from line `start` on, counted from 0, give way to `added` lines. */
const hunk = z.object({ start: count, removed: count, added: count, hash: z.string().max(16) });
export type Hunk = z.output<typeof hunk>;

const diff = z.object({
  base: blob,
  hunks: z
    .array(hunk)
    .max(CHANGE_LIMITS.hunksPerFile)
    .optional()
    .describe("Left out for the whole file."),
});
export type Diff = z.output<typeof diff>;

const state = z
  .enum(["uncommitted", "committed", "merged"])
  .describe("merged means that it is on the target branch.");
export type ChangeState = z.output<typeof state>;

const contents = {
  path,
  result: blob,
  diffs: z
    .array(diff)
    .min(1)
    .max(CHANGE_LIMITS.diffsPerFile)
    .describe(
      "From each earlier version to result, oldest first. A stacked branch has a later one.",
    ),
  earlier: z
    .array(diff)
    .max(CHANGE_LIMITS.earlierPerFile)
    .optional()
    .describe("The same from the target's versions before those, newest first."),
};
const fileEdit = z.object(contents);
export type FileEdit = z.output<typeof fileEdit>;

const source = label.describe(
  "Empty for the working tree, a branch that the checkout has left, or ':merged'.",
);

const place = z.object({ path, source });
export type Place = z.output<typeof place>;

const fileChange = z.object({ ...contents, source, state, age_seconds: count.default(0) });
export type FileChange = z.output<typeof fileChange>;

const commit = z.object({ id: objectId, time: count.describe("In seconds, as git has it.") });
export type Commit = z.output<typeof commit>;

/** Where a checkout stands in git. */
const position = z.object({
  target: label.optional().describe("Left out if it is not known. It then matches any target."),
  branch: label.optional(),
  base: commit
    .optional()
    .describe(
      "The newest commit of the target that the checkout contains. It has all from before time.",
    ),
  tip: commit.optional().describe("The newest commit of the target that it has fetched."),
});
export type Position = z.output<typeof position>;

/** An edit that a session is about to make in one checkout. Each file is as it will then be. */
export const plannedEdit = z.object({
  checkout,
  position,
  files: z.array(fileEdit).max(CHANGE_LIMITS.filesCompared),
});
export type PlannedEdit = z.output<typeof plannedEdit>;

const author = z.object({
  checkout,
  agent: z.string().nullable(),
  branch: z.string().nullable(),
  state,
});

export const othersChange = author.extend({
  ...contents,
  changed_ts: timestamp,
  commit: commit.optional().describe("For a merged change, a commit of the target that has it."),
});
export type OthersChange = z.output<typeof othersChange>;

const lines = z.string().max(200).describe("Such as '3-7, 20'. Empty for the whole file.");

/** What the answer to a reservation or a check gains. */
export const changeNotes = {
  changes: z
    .array(author.extend({ path, lines, commit: objectId.optional() }))
    .optional()
    .describe("What other checkouts have changed in these files. Pull what is merged."),
  more_changes: z.literal(true).optional(),
};
export type ChangeNote = NonNullable<z.output<typeof changeNotes.changes>>[number];

const clash = z.object({
  checkout,
  result: blob,
  lines,
  certain: z.boolean().describe("False if the checkout lacks the version that the other began at."),
});
export type Clash = z.output<typeof clash>;

export const reportChanges = defineOperation({
  name: "report_changes",
  description:
    "Say what a checkout has changed against its target branch. The hooks and the command call this.",
  listed: "never",
  role: "write",
  effect: "write",
  repeatable: true,
  route: ["POST", "/v1/projects/{project}/changes"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    checkout,
    position,
    digest: label.describe("Stands for all of the checkout's changes after this report."),
    previous: label.optional().describe("The digest that it builds on. Without one, it is whole."),
    changed: z.array(fileChange).max(CHANGE_LIMITS.files).default([]),
    ended: z.array(place).max(CHANGE_LIMITS.files).default([]),
    conflicts: z
      .array(place.extend({ with: z.array(clash).max(CHANGE_LIMITS.rivalsPerFile) }))
      .max(CHANGE_LIMITS.files)
      .default([])
      .describe("What the checkout found when it compared its changes with others'."),
    settled: limited(z.array(z.object({ path, result: blob })), "paths")
      .default([])
      .describe("Planned edits that have been made or given up."),
    removed: limited(z.array(z.object({ checkout, commits_too: z.boolean() })), "paths")
      .default([])
      .describe(
        "Worktrees of the same clone that are gone, and their uncommitted changes with them.",
      ),
    landed: limited(z.array(z.object({ checkout, path, result: blob })), "paths")
      .default([])
      .describe("Other checkouts' changes that the target has at position.tip."),
    went_ahead: limited(z.array(z.object({ path, checkout })), "paths")
      .default([])
      .describe("Edits made in spite of a warning. The other agent is told."),
  },
  output: z.object({
    resend: z.literal(true).optional().describe("previous did not match. Send a whole report."),
    contested: z.array(place).describe("Changes of this report that others' may conflict with."),
  }),
});

export const compareChanges = defineOperation({
  name: "compare_changes",
  description:
    "Get other checkouts' changes to these files, less those that can't conflict with the edits given.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/changes/compare"],
  input: {
    ...inProject,
    ...plannedEdit.shape,
    unmerged_in: limited(z.array(path), "paths")
      .default([])
      .describe("Also gives every change to these files that is not known to be merged."),
  },
  output: z.object({ changes: z.array(othersChange) }),
});

export const listConflicts = defineOperation({
  name: "list_conflicts",
  description: "See which checkouts are heading for a merge conflict, and in which files.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/conflicts"],
  input: { ...inProject, limit: pageSize(100), after_path: path.optional() },
  output: pageOf(
    z.object({
      path,
      conflicts: z.array(
        z.object({
          between: z.array(author).describe("Two checkouts. lines are in the first one's copy."),
          lines,
          certain: clash.shape.certain,
        }),
      ),
    }),
  ),
  brief: (page) =>
    rows(page, "No checkouts are heading for a conflict.", ({ path, conflicts }) =>
      conflicts.map(({ between, lines, certain }) => {
        const extent = certain ? extentOf(lines) : "possibly";
        return `${term(path)}, ${extent}: ${between.map(authorOf).join(" and ")}`;
      }),
    ),
});
