// Of work that no remote has, these calls carry only names and line numbers. Every id and hash in
// them is of something that has been pushed, so none can confirm a guess at a file.
import { z } from "zod";
import { presence } from "./agents.ts";
import { rows, term } from "./brief.ts";
import { CHANGE_LIMITS, isGitPath } from "./change-terms.ts";
import { authorOf, extentOf } from "./changes-brief.ts";
import { inProject, label, limited, maybeAsAgent, pageOf, pageSize, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const count = z.int().min(0);
const path = limited(z.string().min(1), "file_characters");
const gitPath = path.refine(isGitPath, "must be a file's name in git");
const checkout = label.describe("Names one working tree. Empty for the target itself.");
export const proof = limited(z.string().min(1), "label_characters").describe(
  "Only a checkout has it. Its SHA-256 begins with the id.",
);
const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a git object's id");

/** `removed` lines from line `start` on, counted from 0, give way to `added` lines. */
const hunk = z.object({ start: count, removed: count, added: count });
export type Hunk = z.output<typeof hunk>;

/** How a file differs from its version in one commit. */
const diff = z.object({
  commit: objectId.optional(),
  from: gitPath.optional().describe("Its name there. Left out if it is new."),
  blob: objectId.optional(),
  hunks: z.array(hunk).max(CHANGE_LIMITS.hunks).optional().describe("Left out for the whole file."),
});
export type Diff = z.output<typeof diff>;

/** The latest versions of a file on the target, newest first. Each step led from `blob` to `result`. */
const steps = z
  .array(
    z.object({
      blob: objectId,
      result: objectId,
      hunks: z.array(hunk).max(CHANGE_LIMITS.hunksPerStep),
    }),
  )
  .max(CHANGE_LIMITS.steps)
  .optional();

const state = z
  .enum(["uncommitted", "committed", "merged"])
  .describe("merged means that it is on the target branch.");
export type ChangeState = z.output<typeof state>;

const contents = z.object({
  to: gitPath.optional().describe("The file's name now. Left out if it is deleted."),
  diff: diff.describe("From where the checkout's own work began."),
  since_push: diff.optional().describe("From the last of that work that it has pushed."),
  marks: z
    .array(label)
    .max(CHANGE_LIMITS.marks)
    .optional()
    .describe("Once it is all pushed, hashes to know it by."),
});
export type Contents = z.output<typeof contents>;

const source = label.describe(
  "Empty for the working tree, or a branch that the checkout has left.",
);

/** Names one change of a checkout. A renamed file has one under each of its names. */
const changeName = z.object({ path: gitPath, source });
export type ChangeName = z.output<typeof changeName>;

/** Names one change of another checkout. */
export const othersName = changeName.extend({ checkout });
export type OthersName = z.output<typeof othersName>;

const fileChange = changeName.extend({ ...contents.shape, state, age_seconds: count.default(0) });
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

const plannedFile = z.object({
  path: gitPath,
  stamp: label.describe("Stands for the file's dates before the edit."),
  action: z.enum(["add", "edit", "delete"]),
  hunk: hunk.optional().describe("In the file as it is now. Left out for the whole file."),
});
export type PlannedFile = z.output<typeof plannedFile>;

const comparison = {
  checkout,
  position,
  paths: z.array(gitPath).max(2 * CHANGE_LIMITS.filesCompared),
};

/** An edit that a session is about to make in one checkout. */
export const plannedEdit = z.object({
  ...comparison,
  commit: diff.shape.commit.describe("Where the checkout's own work began."),
  files: z.array(plannedFile).max(CHANGE_LIMITS.filesCompared),
});
export type PlannedEdit = z.output<typeof plannedEdit>;

const author = z.object({
  checkout,
  agent: z.string().nullable(),
  branch: z.string().nullable(),
  state,
});

export const othersChange = author.extend({
  ...changeName.shape,
  ...contents.shape,
  presence: presence.optional().describe("Left out for an active agent that has no hooks."),
  planned: plannedFile.optional().describe("An edit of it that is under way."),
  changed_ts: timestamp,
  commit: commit.optional().describe("For a merged change, a commit of the target that has it."),
  steps: steps.describe("For a merged change, how the target came to diff.blob."),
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

const clash = othersName.extend({
  lines,
  certain: z.boolean().describe("False if the checkout lacks what it needs to compare lines."),
});
export type Clash = z.output<typeof clash>;

/** A commit of the target, with the files that it was the last to change. */
const move = commit.extend({
  own: z.boolean().describe("This checkout made it."),
  is_merge: z.boolean().optional(),
  files: limited(
    z.array(z.object({ path: gitPath, added: z.boolean(), blob: objectId.optional(), steps })),
    "paths",
  ),
});
export type Move = z.output<typeof move>;

export const reportChanges = defineOperation({
  name: "report_changes",
  description:
    "Say what a checkout has changed against its target branch. The hooks and the command call this.",
  internal: true,
  listed: "never",
  role: "write",
  effect: "write",
  repeatable: true,
  route: ["POST", "/v1/projects/{project}/changes"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    proof,
    position,
    digest: label.describe("Stands for all of the checkout's changes after this report."),
    previous: label.optional().describe("The digest that it builds on. Without one, it is whole."),
    changed: z.array(fileChange).max(CHANGE_LIMITS.files).default([]),
    ended: z.array(changeName).max(CHANGE_LIMITS.files).default([]),
    touched: z
      .array(gitPath)
      .max(CHANGE_LIMITS.files)
      .default([])
      .describe("Files that it will compare, if others have changed them."),
    conflicts: z
      .array(changeName.extend({ with: z.array(clash).max(2 * CHANGE_LIMITS.rivalsPerFile) }))
      .max(CHANGE_LIMITS.files)
      .default([])
      .describe("What the checkout found when it compared its changes with others'."),
    settled: limited(z.array(plannedFile.pick({ path: true, stamp: true })), "paths")
      .default([])
      .describe("Planned edits that have been made or given up."),
    removed: limited(z.array(z.object({ proof, commits_too: z.boolean() })), "paths")
      .default([])
      .describe("Checkouts on this machine that are gone. What they pushed still counts."),
    moves: z
      .array(move)
      .max(CHANGE_LIMITS.moves)
      .default([])
      .describe("The target's latest commits, if it has moved."),
    landed: limited(z.array(othersName), "paths")
      .default([])
      .describe("Other checkouts' changes that the target has."),
    went_ahead: limited(z.array(othersName.extend({ stacked: z.boolean() })), "paths")
      .default([])
      .describe("Changes that an edit has conflicted with. Their authors are told."),
  },
  output: z.object({
    resend: z.literal(true).optional().describe("previous did not match. Send a whole report."),
    contested: z
      .array(path)
      .describe("The touched and moved files that others have changed, or that conflicted."),
    planned: z
      .array(plannedFile.pick({ path: true, stamp: true }))
      .optional()
      .describe(
        "The checkout's planned edits of the files in this report, that have not been settled.",
      ),
  }),
});

export const compareChanges = defineOperation({
  name: "compare_changes",
  description: "Get other checkouts' changes to these files, and to numbered files beside them.",
  internal: true,
  listed: "never",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/changes/compare"],
  input: { ...inProject, ...comparison },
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
