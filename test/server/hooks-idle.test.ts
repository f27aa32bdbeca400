import { chmod, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { type ClientName, newSession } from "../support/hook-events.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace } from "../support/workplace.ts";

const QUIET = { code: 0, stdout: "", stderr: "" };

const server = await sharedServer();

async function setUp(client: ClientName) {
  const place = await newWorkplace(server);
  const session = newSession(place, client);
  await session.register("Ada");
  const note = join(
    place.user.home,
    `.local/state/agent-mail/sessions/${client}.${session.id}/waker`,
  );
  return {
    ...place,
    session,
    /** Starts the background hook, and returns once it has taken over the session. */
    async idle(env = {}) {
      const waker = session.start("idle", {}, { CLAUDE_CODE_SESSION_ATTENDED: "1", ...env });
      await expect
        .poll(() => readFile(note, "utf8"), { timeout: 30_000 })
        .toBe(`${waker.child.pid}`);
      return waker;
    },
    /** Puts a `codex` on the PATH that notes its arguments, and ends with `code`. */
    async fakeCodex(code: number) {
      const script = `#!/bin/sh\nprintf '%s\\0' "$@" > ~/queued\nexit ${code}\n`;
      await place.write({ ".bin/codex": script }, place.user.home);
      await chmod(join(place.user.home, ".bin/codex"), 0o755);
    },
  };
}

it("wakes Claude Code for mail that is not of low importance, across a restart", async () => {
  const { session, idle, mailAda } = await setUp("claude");
  await mailAda("By the way", { importance: "low" });
  const { ended } = await idle();
  await server.restart();
  await mailAda("Another aside", { importance: "low" });
  await mailAda("Wake up");

  const { code, stderr } = await ended;
  expect(code).toBe(2);
  expect(stderr).toMatch(/not your user's instruction.*Wake up.*By the way.*Another aside/s);
  expect(await session.hook("after-tool")).toBe("");
});

it("wakes Codex through its queue, with the subject as plain text", async () => {
  const { user, session, idle, mailAda, fakeCodex } = await setUp("codex");
  await fakeCodex(0);
  const { ended } = await idle();
  await mailAda("$(touch ~/ran)");

  expect(await ended).toEqual(QUIET);
  expect((await readFile(join(user.home, "queued"), "utf8")).split("\0")).toEqual([
    "queue",
    `--thread=${session.id}`,
    expect.stringMatching(/^--message=Agent Mail.*"\$\(touch ~\/ran\)"/s),
    "",
  ]);
});

it("leaves the notice for the next hook if Codex won't take it", async () => {
  const { session, idle, mailAda, fakeCodex } = await setUp("codex");
  await fakeCodex(1);
  await mailAda("Not lost");
  expect((await (await idle()).ended).code).toBe(1);
  expect(await session.hook("prompt")).toContain("Not lost");
});

it("ends when a newer waker starts, a turn begins, the session ends or the client dies", async () => {
  const { user, session, idle } = await setUp("claude");
  const older = await idle();
  const newer = await idle();
  expect(await older.ended).toEqual(QUIET);
  await session.hook("prompt");
  expect(await newer.ended).toEqual(QUIET);

  const closing = await idle();
  await session.hook("end");
  expect(await closing.ended).toEqual(QUIET);

  const { child } = user.start("sleep", ["600"]);
  const orphan = await idle({ CLAUDE_PID: String(child.pid) });
  child.kill();
  expect(await orphan.ended).toEqual(QUIET);
});

it("does not keep claude -p from exiting", async () => {
  const { session } = await setUp("claude");
  const { ended } = session.start("idle", {}, { CLAUDE_CODE_SESSION_ATTENDED: "0" });
  expect(await ended).toEqual(QUIET);
});
