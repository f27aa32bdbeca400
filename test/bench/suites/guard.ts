import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AgentMail } from "../../../client/index.ts";
import { COMMAND_PATH } from "../../../scripts/build-command.ts";
import { newUser, type User } from "../../support/cli.ts";
import type { Bench } from "../bench.ts";
import { running } from "../command.ts";
import { median, type Side } from "../measure.ts";
import { whole } from "../report.ts";

const MOST_MS = 2000;
const REMOTE = "https://example.com/bench/hooks.git";
const NO_COMMIT = "0".repeat(40);
const AS_ADA = { AGENT_NAME: "Ada" };

/** A checkout with `count` files staged, and the same files in the one commit of a branch. */
async function checkoutWith(user: User, count: number): Promise<{ cwd: string; refs: string }> {
  const cwd = await user.repository(`files-${count}`, REMOTE);
  for (let folder = 0; folder * 100 < count; folder++) {
    await mkdir(join(cwd, `src/part${folder}`), { recursive: true });
    for (let file = 0; file < Math.min(100, count); file++) {
      await writeFile(join(cwd, `src/part${folder}/file${file}.ts`), "");
    }
  }
  await user.git(cwd, "add", "--all");
  const tree = await user.git(cwd, "write-tree");
  const commit = await user.git(cwd, "commit-tree", tree, "-m", "Work");
  return { cwd, refs: `refs/heads/work ${commit} refs/heads/work ${NO_COMMIT}\n` };
}

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const user = await newUser(server);
  try {
    await measure(
      bench,
      user,
      new AgentMail({ ...server, token: server.agentKey, project: REMOTE }),
    );
  } finally {
    await user.dispose();
  }
}

async function measure(bench: Bench, user: User, mail: AgentMail): Promise<void> {
  const scale = bench.quick ? 0.1 : 1;
  const small = await checkoutWith(user, 10);
  const medium = await checkoutWith(user, 1000 * scale);
  const large = await checkoutWith(user, 10_000 * scale);
  const addRow = bench.report.table("One run of the command", [
    "Run",
    "Input",
    "ms",
    "Starts of Node",
  ]);
  const bare = running(user, ["-e", "0"], () => ({}), /^$/);

  async function row(name: string, input: string, side: Side): Promise<void> {
    const { subject, ratios } = await bench.compare(side, bare, { clients: 1 });
    const verdict = { target: `< ${MOST_MS} ms`, met: subject.p50Ms < MOST_MS };
    addRow([name, input, whole(subject.p50Ms), (1 / median(ratios)).toFixed(2)], verdict);
  }

  function guard(cwd: string, says: RegExp, refs?: string): Side {
    const args = [COMMAND_PATH, "guard", "check", ...(refs ? ["--push"] : [])];
    return running(user, args, () => ({ cwd, env: AS_ADA, input: refs ?? "" }), says);
  }

  const profile = { program: "bench", model: "none" };
  await mail.call("macro_start_session", { ...profile, agent_name: "Bo" });
  await mail.call("macro_start_session", { ...profile, agent_name: "Ada" });
  const others = Array.from({ length: 100 }, (_, at) => `lib/part${at}/**`);
  await mail.call("file_reservation_paths", { agent_name: "Bo", paths: [...others, "*.sql"] });

  const sizes = [
    ["10", small],
    [whole(1000 * scale), medium],
    [whole(10_000 * scale), large],
  ] as const;
  for (const [count, { cwd, refs }] of sizes) {
    await row("guard, commit", `${count} files`, guard(cwd, /^$/));
    await row("guard, push", `${count} files`, guard(cwd, /^$/, refs));
  }
  await mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["src/part0/file3.ts"] });
  for (const [count, { cwd }] of sizes) {
    await row("guard, commit refused", `${count} files, 1 held`, guard(cwd, /Bo holds/));
  }
  await mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["src/**"] });
  await row(
    "guard, commit refused",
    `${sizes[2][0]} files, all held`,
    guard(large.cwd, /and \d+ more/),
  );
}
