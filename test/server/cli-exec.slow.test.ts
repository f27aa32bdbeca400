import { readFileSync } from "node:fs";
import { readFile, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();

it("finishes a task whose command has left a process running", async () => {
  const { run, send, inbox, cwd } = await team(server);
  await send({ to: ["queue:jobs"] });
  onTestFinished(() => void process.kill(Number(readFileSync(join(cwd, "pid"), "utf8"))));

  const ended = await run(["work", "jobs", "--drain", "-x", "sleep 600 & echo $! > pid; echo Up"]);

  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining("left running") });
  expect(await inbox("Bo")).toMatchObject([{ body_md: "Up" }]);
});

it("leaves git's index alone while watch answers mail in a checkout", async () => {
  const { user, cwd, run, send, mail } = await team(server);
  await writeFile(join(cwd, "a.ts"), "a");
  await user.git(cwd, "add", "a.ts");
  await user.git(cwd, "commit", "--quiet", "--message", "Add a");
  // A file that was saved unchanged is what makes `git diff` rewrite the index.
  await utimes(join(cwd, "a.ts"), 1, 1);
  const index = await readFile(join(cwd, ".git/index"));
  const { id } = await send({ sender_name: "Ada", to: ["Bo"] });
  await mail.call("reply_message", { sender_name: "Bo", message_id: id, body_md: "Why?" });

  expect((await run(["watch", "--drain", "--reply", "--exec", "echo Because"])).code).toBe(0);
  expect(await readFile(join(cwd, ".git/index"))).toEqual(index);
});
