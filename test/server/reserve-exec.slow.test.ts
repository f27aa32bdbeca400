import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { isRunning } from "../../cli/system/processes.ts";
import { dropped, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY, team } from "../support/team.ts";

const server = await sharedServer();
const SLOTS = ["slot://tests/1", "slot://tests/2"];
/** Says what it was given, and runs until the test makes the file `done`. */
const UNTIL_DONE = 'echo "$AGENT_MAIL_RESERVED $$"; while [ ! -e done ]; do sleep 0.05; done';

async function shop() {
  const all = await team(server);
  const { mail, cwd } = all;
  const line = async () => (await mail.call("list_reservation_waits", {})).result;
  return {
    ...all,
    line,
    held: async () => (await mail.call("list_file_reservations", {})).result,
    finish: () => writeFile(join(cwd, "done"), ""),
    async started(args, options) {
      const running = all.start(["reserve", ...args, "--exec", UNTIL_DONE], options);
      await expect.poll(() => running.output.stdout, PATIENTLY).toContain("\n");
      const [name, pid] = running.output.stdout.trim().split(" ");
      return { ...running, name, pid: Number(pid) };
    },
  };
}

describe("reserve --exec", () => {
  it("passes on input, output and the exit code, and releases the name", async () => {
    const { run, held } = await shop();
    const command = 'cat; echo "$AGENT_MAIL_RESERVED" >&2; exit 42';
    const ran = await run(["reserve", "port://5432", "--exec", command], { input: "Hello" });

    expect(ran).toEqual({ code: 42, stdout: "Hello", stderr: "port://5432\n" });
    expect(await held()).toEqual([]);
  });

  it.each([
    ["one name", "Ada"],
    ["no name", undefined],
  ])("gives each of two runs under %s a slot, and has a third wait", async (_, AGENT_NAME) => {
    const { started, start, run, line, finish, mail } = await shop();
    const [asked, options] = [["--any", ...SLOTS], { env: { AGENT_NAME } }];
    const both = await Promise.all([started(asked, options), started(asked, options)]);
    expect(both.map(({ name }) => name).sort()).toEqual(SLOTS);
    await mail.call("release_file_reservations", { agent_name: AGENT_NAME ?? "anonymous" });
    const refused = await run(["reserve", ...asked, "--exec", "echo ran"], options);
    expect(refused).toMatchObject({ code: 3, stdout: "" });

    const third = start(["reserve", ...asked, "--wait", "5m", "--exec", "echo ran"], options);
    await expect.poll(line, PATIENTLY).toHaveLength(1);
    await finish();
    expect(await third.ended).toMatchObject({ code: 0, stdout: "ran\n" });
  });

  it("takes its command with it when it is killed, and its name runs out within a minute", async () => {
    const { started, held } = await shop();
    const { child, pid } = await started(["db://test"]);
    child.kill("SIGKILL");

    await expect.poll(() => isRunning(pid), PATIENTLY).toBe(false);
    const [{ expires_ts }] = await held();
    expect(Date.parse(expires_ts) - Date.now()).toBeLessThan(60_000);
  });

  it("passes a signal on, and releases the name", async () => {
    const { started, held } = await shop();
    const { child, ended } = await started(["db://test"]);
    child.kill("SIGTERM");

    expect((await ended).code).toBe(143);
    expect(await held()).toEqual([]);
  });

  it("is not paused by Ctrl-Z, which would leave its command running with no reservation", async () => {
    const { started, finish } = await shop();
    const { child, output, ended } = await started(["db://test"]);
    child.kill("SIGTSTP");
    await expect.poll(() => output.stderr, { timeout: 10_000 }).toContain("can't be paused");
    await finish();

    expect((await ended).code).toBe(0);
  });

  it("renews through lost answers, and ends its command once the name is taken away", async () => {
    const { started, held, mail } = await shop();
    const lose = { reservations: 1, renew: 1 };
    const proxy = await startProxy(server.url, ({ path }) =>
      lose[path.split("/").at(-1)]-- > 0 ? dropped : undefined,
    );
    const { ended, pid } = await started(["db://test"], { env: { AGENT_MAIL_URL: proxy.url } });
    const [first, ...others] = await held();
    expect(others).toEqual([]);
    const renewals = () => proxy.exchanges.filter(({ path }) => path.endsWith("/renew"));
    expect(renewals()).toHaveLength(2);
    await expect
      .poll(async () => (await held())[0].expires_ts, PATIENTLY)
      .not.toBe(first.expires_ts);
    const [{ expires_ts }] = await held();
    expect(Date.parse(expires_ts) - Date.now()).toBeLessThan(60_000);

    const own = { agent_name: "Ada", file_reservation_ids: [first.id] };
    await mail.call("release_file_reservations", own);
    expect(await ended).toMatchObject({ code: 3, stderr: expect.stringContaining("Ending") });
    expect(isRunning(pid)).toBe(false);
  }, 60_000);
});

it("keeps the order of reserve --wait through an outage, and shows the real wait", async () => {
  const { start, mail, line, cwd } = await shop();
  await mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["db://test"] });
  const runs = [];
  for (const name of ["a", "b", "c"]) {
    runs.push(start(["reserve", "db://test", "--wait", "5m", "--exec", `echo ${name} >> order`]));
    await expect.poll(line, PATIENTLY).toHaveLength(runs.length);
  }
  const plain = start(["reserve", "db://test", "--wait", "5m", "--as", "Cy"]);
  await expect.poll(line, PATIENTLY).toHaveLength(4);
  const before = await line();
  for (const { since_ts, until_ts } of before) {
    expect(Date.parse(until_ts) - Date.parse(since_ts)).toBe(300_000);
  }

  // The first in line is the last to come back.
  runs[0].child.kill("SIGSTOP");
  await server.stop();
  await server.restart();
  expect((await line()).map(({ id }) => id)).toEqual(before.map(({ id }) => id));
  await mail.call("release_file_reservations", { agent_name: "Bo" });
  runs[0].child.kill("SIGCONT");

  for (const { ended } of [...runs, plain]) expect((await ended).code).toBe(0);
  expect(await readFile(join(cwd, "order"), "utf8")).toBe("a\nb\nc\n");
}, 90_000);
