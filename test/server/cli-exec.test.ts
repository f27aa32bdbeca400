import { existsSync, readFileSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startDelay } from "../bench/delay.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY, team } from "../support/team.ts";

const server = await sharedServer();
const UNTIL_GO = "touch started; until [ -e go ]; do sleep 0.1; done";

function linesOf(path: string): Record<string, unknown>[] {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

describe("watch", () => {
  it("misses nothing and repeats nothing across a crash of the server", async () => {
    const { start, send, cwd, inbox } = await team(server);
    const seen = () => linesOf(join(cwd, "seen")).map(({ id }) => id);
    await send();
    const watching = start(["watch", "--exec", `cat >> seen; ${UNTIL_GO}`]);
    await expect.poll(seen, PATIENTLY).toEqual([1]);
    await send();

    await server.stop("SIGKILL");
    await writeFile(join(cwd, "go"), "");
    await server.restart();
    await send();
    await expect.poll(seen, PATIENTLY).toEqual([1, 2, 3]);
    await server.restart();
    await send();

    await expect.poll(() => inbox("Ada", { unread_only: true }), PATIENTLY).toEqual([]);
    expect(seen()).toEqual([1, 2, 3, 4]);
    watching.child.kill("SIGINT");
    expect((await watching.ended).code).toBe(0);
  });

  it("leaves a message unread if the command fails, and replies with what it prints", async () => {
    const { run, send, inbox } = await team(server);
    await send();
    await send();
    const exec = '[ "$AGENT_MAIL_MESSAGE_ID" = 2 ] && echo "Done by $AGENT_NAME"';

    expect((await run(["watch", "--drain", "--reply", "--ack", "--exec", exec])).code).toBe(1);

    expect(await inbox("Ada")).toMatchObject([
      { read_at: null },
      { acknowledged_at: expect.any(String) },
    ]);
    expect(await inbox("Bo")).toMatchObject([{ reply_to: 2, body_md: "Done by Ada" }]);
  });
});

it.each([
  [["watch"], "Ada"],
  [["work", "jobs"], "queue:jobs"],
])("%j gives a message's text to standard input alone", async (command, to) => {
  const { run, send, cwd } = await team(server);
  const text = "$(touch ran) `touch ran` '; touch ran; ' \"; touch ran; \"";
  await send({ to: [to], subject: text, body_md: text });

  await run([...command, "--count", "1", "--exec", 'cat > seen; { env; echo "$0 $*"; } > shell']);

  expect(linesOf(join(cwd, "seen"))).toMatchObject([{ subject: text, body_md: text }]);
  expect(readFileSync(join(cwd, "shell"), "utf8")).not.toContain("touch ran");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

it.each([
  [["watch"], "Ada", /inbox\/wait/],
  [["work", "jobs"], "queue:jobs", /claims/],
])("%j waits on a socket, and not with requests", async (command, to, waitPath) => {
  using link = await startDelay(server.url, 0);
  const { start, send, cwd } = await team({ ...server, url: link.url });
  const running = start([...command, "--count", "2", "--exec", "cat >> seen"]);
  const asked = () => link.requests.filter((line) => waitPath.test(line));
  await expect.poll(() => asked().length, PATIENTLY).toBeGreaterThan(1);
  for (const count of [1, 2]) {
    await send({ to: [to] });
    await expect.poll(() => linesOf(join(cwd, "seen")), PATIENTLY).toHaveLength(count);
  }

  expect((await running.ended).code).toBe(0);
  expect(link.sent.join("")).not.toMatch(/wait_seconds("?[:=])[1-9]/);
});

describe("work", () => {
  const JOB = { to: ["queue:jobs"], max_attempts: 1 };

  it("keeps its claim past the lease, and passes each result on", async () => {
    const { run, send, inbox } = await team(server);
    await send(JOB);
    await send(JOB);

    await run([
      "work",
      "jobs",
      "--drain",
      "-j",
      "2",
      "--lease",
      "3",
      "--forward-to",
      "queue:next",
      "-x",
      "sleep 4; echo Draft",
    ]);
    await run(["work", "next", "--drain", "-x", "cat"]);

    const result = { payload: { body_md: "Draft", queue: "next" } };
    expect(await inbox("Bo")).toMatchObject([result, result]);
  });

  it.each([
    [["-x", "echo Out of paper >&2; exit 7"], "exited with 7. Out of paper"],
    [["-x", "echo Usage limit reached; exit 1"], "exited with 1. Usage limit reached"],
    [["-x", `echo '{"id": 1234567890123456789}'`], "can't be kept exactly"],
    [["-x", "sleep 60", "--timeout", "1"], "ran for over 1 seconds"],
    [["-x", "yes"], "printed over"],
    [["-x", "yes | head -c 300000"], "The result was refused. LIMIT_EXCEEDED"],
  ])("fails a task under %j", async (flags, reason) => {
    const { run, send, mail } = await team(server);
    await send(JOB);

    expect((await run(["work", "jobs", "--drain", ...flags])).code).toBe(1);

    const { task } = await mail.call("get_message", { message_id: 1 });
    expect(task).toMatchObject({ state: "dead", last_error: expect.stringContaining(reason) });
  });

  it("ends the command of a task that was cancelled", async () => {
    const { start, send, mail, cwd } = await team(server);
    await send(JOB);
    const working = start(["work", "jobs", "--count", "1", "--lease", "1h", "-x", UNTIL_GO]);
    await expect.poll(() => existsSync(join(cwd, "started")), PATIENTLY).toBe(true);

    await mail.call("cancel_task", { agent_name: "Bo", task_id: 1 });

    expect((await working.ended).stdout).toContain("Task 1: lost");
  });

  it.each([
    ["echo Starting; echo '{\"n\": 1}'", { body_md: "Starting", payload: { n: 1 } }],
    ["printf 'Log\\r\\n{\\r\\n  \"n\": 1\\r\\n}\\r\\n'", { body_md: "Log", payload: { n: 1 } }],
    ["echo '{\"n\": 1}'; echo Done", { body_md: '{"n": 1}\nDone' }],
  ])("reads the result of %s", async (command, result) => {
    const { run, send, inbox } = await team(server);
    await send(JOB);

    await run(["work", "jobs", "--drain", "-x", command]);

    const [{ body_md, payload }] = await inbox("Bo");
    expect({ body_md, payload }).toEqual(result);
  });

  it.each([
    [75, { dead: 0, claimed: 0 }],
    [1, { dead: 3, depth: 2 }],
  ])("pauses, and keeps the queue, when the command exits with %i", async (code, counts) => {
    const { start, send, mail } = await team(server);
    for (let sent = 0; sent < 5; sent += 1) await send(JOB);
    const working = start(["work", "jobs", "-x", `exit ${code}`]);

    await expect.poll(() => working.output.stderr, PATIENTLY).toContain("Pausing for");
    working.child.kill("SIGINT");

    expect((await working.ended).code).toBe(0);
    expect((await mail.call("list_queues", {})).result).toMatchObject([counts]);
  });

  it("uses no attempt of a task once it takes itself to be broken", async () => {
    const { start, send, mail } = await team(server);
    for (let sent = 0; sent < 3; sent += 1) await send({ ...JOB, max_attempts: 9 });

    const working = start(["work", "jobs", "-x", "exit 1"]);
    await expect.poll(() => working.output.stderr, PATIENTLY).toContain("Pausing for");
    working.child.kill("SIGINT");
    await working.ended;

    const { task } = await mail.call("get_message", { message_id: 3 });
    expect(task).toMatchObject({ attempt: 0, attempts: [{ outcome: "postponed" }] });
  });

  it("takes its command, and all that the command started, with it at SIGKILL", async () => {
    const { start, send, cwd } = await team(server);
    await send(JOB);
    const working = start(["work", "jobs", "-x", "mkfifo held; sleep 600 > held & wait"]);
    await expect.poll(() => existsSync(join(cwd, "held")), PATIENTLY).toBe(true);
    const held = await open(join(cwd, "held"));

    working.child.kill("SIGKILL");

    // The pipe ends only when its writer has gone.
    expect(await held.readFile("utf8").finally(() => held.close())).toBe("");
  });

  it("hands the task back when told a second time to stop", async () => {
    const { start, send, mail, cwd } = await team(server);
    await send({ ...JOB, max_attempts: 2 });
    const { child, ended } = start(["work", "jobs", "-x", UNTIL_GO]);
    await expect.poll(() => existsSync(join(cwd, "started")), PATIENTLY).toBe(true);

    const pressing = setInterval(() => child.kill("SIGINT"), 200);
    await ended.finally(() => clearInterval(pressing));

    const { task } = await mail.call("get_message", { message_id: 1 });
    expect(task).toMatchObject({ attempt: 1, last_error: "The command was stopped." });
  });

  it("finishes the task in hand at Ctrl-C, and takes no other", async () => {
    const { start, send, mail, cwd } = await team(server);
    await send(JOB);
    await send(JOB);
    const working = start(["work", "jobs", "-x", UNTIL_GO]);
    await expect.poll(() => existsSync(join(cwd, "started")), PATIENTLY).toBe(true);

    working.child.kill("SIGINT");
    await expect
      .poll(() => working.output.stderr, PATIENTLY)
      .toContain("Letting the command finish");
    await writeFile(join(cwd, "go"), "");

    expect(await working.ended).toMatchObject({ code: 0, stdout: "Task 1: done.\n" });
    expect((await mail.call("list_queues", {})).result).toMatchObject([{ depth: 1, claimed: 0 }]);
  });
});

it.each(["./missing", "./.git/HEAD"])(
  "stops work at the first task if the shell can't run %s",
  async (command) => {
    const { run, send, mail } = await team(server);
    for (const subject of ["One", "Two"]) await send({ to: ["queue:jobs"], subject });

    expect(await run(["work", "jobs", "--exec", command])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^Task 1: retrying.*\n$/),
      stderr: expect.stringContaining("Check --exec"),
    });
    expect((await mail.call("list_queues", {})).result).toMatchObject([{ dead: 0 }]);
  },
);

it("tasks lists, shows, cancels and requeues", async () => {
  const { run, json, mail } = await team(server);
  const job = ["send", "--to", "queue:jobs", "--body", "Text", "--attempts", "1", "--subject"];
  await run([...job, "Build"]);
  await run([...job, "Ship\u001b[2J", "--depends-on", "#1"]);
  expect((await run([...job, "Later", "--delay", "1h"])).stdout).toMatch(
    /^Scheduled message 3 .* in 60m/,
  );
  await run([
    "work",
    "jobs",
    "--drain",
    "-x",
    "agent-mail tasks progress Linking; echo Oops >&2; exit 1",
  ]);

  expect((await run(["tasks"])).stdout).toMatch(/jobs +0 +0 +0 +1 +1 +1 /);
  const { stdout: listed } = await run(["tasks", "jobs"]);
  expect(listed).toMatch(
    /1 +jobs +dead .*Oops\n2 +jobs +blocked .*waits for 1 \(dead\)\n3 +jobs +delayed/,
  );
  expect(await run(["tasks", "josb"])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("'jobs'"),
  });
  expect(listed).not.toContain("\u001b");
  expect((await run(["tasks", "show", "1"])).stdout).toMatch(/Ada .* failed +Linking, .*Oops/);
  expect(await json(["tasks", "requeue", "--dead"])).toEqual({ task_ids: [1] });
  expect((await run(["tasks", "cancel", "3"])).stdout).toBe("Task 3 is cancelled.\n");
  expect((await mail.call("list_queues", {})).result).toMatchObject([{ depth: 1, delayed: 0 }]);
});

it("sends no number that it has altered", async () => {
  const { run, inbox } = await team(server);
  const letter = '{"to": ["Bo"], "subject": "Id", "payload": {"n": 1e999}}';

  for (const args of [
    ["send", "--to", "Bo", "--payload", '{"id": 1234567890123456789}'],
    ["call", "send_message", letter],
  ]) {
    expect(await run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("a string") });
  }
  expect(await inbox("Bo")).toEqual([]);
});
