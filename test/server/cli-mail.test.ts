import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { EXIT } from "../../cli/system/exit.ts";
import { cutOff, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();
const TO_BO = ["send", "--to", "Bo", "--subject", "Plan"];

describe("mail", () => {
  it("is sent, listed, read, answered, acknowledged and found", async () => {
    const { run, json, inbox } = await team(server);
    const asBo = { env: { AGENT_NAME: "Bo" } };

    const { id } = await json([...TO_BO, "--ack"], { input: "Take the parser.\n" });
    expect((await run(["inbox"], asBo)).stdout).toMatch(/1 +Ada .* unread,needs-ack +Plan/);
    expect((await run(["read", "1"], asBo)).stdout).toContain("  Take the parser.");
    expect((await run(["inbox", "--unread"], asBo)).stdout).toBe("No mail.\n");
    await json(["reply", "1", "--payload", '{"ok":true}'], asBo);
    expect(await json(["ack", "1"], asBo)).toMatchObject({ acknowledged: true });

    expect(await inbox("Ada")).toMatchObject([{ reply_to: id, payload: { ok: true } }]);
    expect(await json(["search", "parser"])).toMatchObject({ result: [{ id }] });
  });

  it("takes a body that starts with a dash, and drops no repeated value", async () => {
    const { run, json, inbox } = await team(server);
    await json(["send", "-m", "- one\n- two", "-s", "--force is gone", "-t", "Bo"]);

    expect((await run([...TO_BO, "-m", "One", "--body", "Two"])).stderr).toContain("given twice");
    expect((await run([...TO_BO, "-m", "--ack"])).code).toBe(EXIT.usage);
    expect((await run([...TO_BO, "-m", "--topic=a b"])).code).toBe(EXIT.usage);
    expect(await inbox("Bo")).toMatchObject([
      { subject: "--force is gone", body_md: "- one\n- two" },
    ]);
  });

  it("does not claim to have acknowledged another agent's mail", async () => {
    const { run, send } = await team(server);
    await send({ to: ["overseer"] });
    await send();

    expect(await run(["ack", "1", "2"])).toMatchObject({
      code: EXIT.notFound,
      stdout: "Skipped message 1.\nAcknowledged message 2.\n",
    });
  });

  it("registers a new sender, and leaves a known one's profile alone", async () => {
    const { run, json } = await team(server);
    expect((await run([...TO_BO, "-m", "Hi", "--as", "Cy"])).stderr).toContain("Registered Cy");
    await json([...TO_BO, "-m", "Hi"]);
    expect((await json(["agents"])).result).toMatchObject([
      { program: "test" },
      {},
      { name: "Cy" },
    ]);
  });

  it("reads files as Windows saves them, or says what is wrong", async () => {
    const { run, json, cwd, inbox } = await team(server);
    await writeFile(join(cwd, "body.md"), "\uFEFFOne\r\nTwo\r\n");
    await writeFile(join(cwd, "wide.md"), Buffer.from("\uFEFFOne", "utf16le"));

    await json([...TO_BO, "--body-file", "body.md", "--payload-file", "-"], {
      input: '\uFEFF{"n":1}\r\n',
    });
    const wide = await run([...TO_BO, "--body-file", "wide.md"]);

    expect(wide).toMatchObject({
      code: EXIT.usage,
      stderr: expect.stringContaining("wide.md is not UTF-8"),
    });
    expect(await inbox("Bo")).toMatchObject([{ body_md: "One\nTwo\n", payload: { n: 1 } }]);
  });

  it("carries attachments past a broken download, and replaces no file", async () => {
    const { json, cwd } = await team(server);
    const file = randomBytes(6_000_000);
    await writeFile(join(cwd, "shot.png"), file);
    await mkdir(join(cwd, "saved"));
    await writeFile(join(cwd, "saved/shot.png"), "Mine");
    const faults = [cutOff];
    const proxy = await startProxy(server.url, ({ path }) =>
      path.includes("/attachments/") ? faults.shift() : undefined,
    );

    const sent = await json([...TO_BO, "--attach", "shot.png"]);
    await json(["read", "1", "--save", "saved"], { env: { AGENT_MAIL_URL: proxy.url } });

    expect(sent.attachments).toMatchObject([{ name: "shot.png", media_type: "image/png" }]);
    expect(faults).toEqual([]);
    expect((await readdir(join(cwd, "saved"))).sort()).toEqual(["shot-2.png", "shot.png"]);
    expect(file.equals(await readFile(join(cwd, "saved/shot-2.png")))).toBe(true);
    expect(await readFile(join(cwd, "saved/shot.png"), "utf8")).toBe("Mine");
  });

  it("can't send escape codes to the terminal, and --json keeps them", async () => {
    const { run, json, send, mail } = await team(server);
    const text = "needle \x1b[2J\x1b]0;title\x07\x9b31m\r\u202e";
    await send({ subject: text, body_md: text, payload: { text } });
    await mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["a.ts"], reason: text });

    for (const command of [
      "inbox",
      "inbox -b",
      "inbox -b --json",
      "search needle",
      "reserve a.ts",
      "watch --drain",
      "watch --drain --keep-unread -x cat",
      "read 1",
    ]) {
      const { stdout, stderr } = await run(command.split(" "));
      expect(stdout).toContain("needle");
      expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
    expect((await json(["read", "1"])).body_md).toBe(text);
  });

  it("pages, and ends quietly when its reader does", async () => {
    const { json, mail, user, cwd } = await team(server);
    const messages = Array(100).fill({ to: ["Ada"], subject: "Long", body_md: "x".repeat(5000) });
    await mail.call("send_message_batch", { sender_name: "Bo", messages });

    expect(await json(["inbox", "-n", "1"])).toMatchObject({
      result: [{ id: 100 }],
      has_more: true,
    });
    expect((await json(["inbox", "--all", "--bodies"])).result).toHaveLength(100);
    const piped = await user.start("sh", ["-c", "agent-mail inbox --all -b | head -n 1"], { cwd })
      .ended;
    expect(piped).toEqual({ code: 0, stdout: "Message:    100\n", stderr: "" });
  });
});

it("reserves from a subfolder, names a conflict, and waits for it to clear", async () => {
  const { run, json, cwd } = await team(server);
  await mkdir(join(cwd, "src"));
  const mine = await json(["reserve", "*.ts", "--reason", "Parser"], { cwd: join(cwd, "src") });
  expect(mine.granted).toMatchObject([{ path_pattern: "src/*.ts" }]);

  const asBo = ["reserve", "src/a.ts", "--as", "Bo"];
  expect(await run(asBo)).toMatchObject({
    code: EXIT.conflict,
    stdout: expect.stringMatching(/Ada.*Parser/),
  });
  const waiting = json([...asBo, "--wait", "2m"]);
  expect(await json(["release", "src/*.ts"])).toMatchObject({ released: 1 });

  expect((await waiting).granted).toHaveLength(1);
});

it("releases files though the checkout's changes can't be reported", async () => {
  const { user, run, json, cwd } = await team(server);
  await json(["reserve", "a.ts"]);
  await writeFile(join(cwd, ".agent-mail.toml"), 'chek = "npm test"\n');
  await user.git(cwd, "add", ".");
  await user.git(cwd, "commit", "--message", "Add a check");

  expect(await run(["release", "--all", "--json"])).toMatchObject({
    code: EXIT.ok,
    stdout: expect.stringContaining('"released":1'),
    stderr: expect.stringMatching(/not reported.*no setting 'chek'/),
  });
});

it("calls any tool, filling in the project and the agent", async () => {
  const { json, send } = await team(server);
  await send();
  expect(
    await json(["call", "mark_message_read", "-"], { input: '{"message_id":1}' }),
  ).toMatchObject({ read: true });
  const batch = JSON.stringify({ messages: [{ to: ["Ada"], subject: "Hi", body_md: "Text" }] });
  expect(await json(["call", "send_message_batch", batch, "--as", "Bo"])).toMatchObject({
    result: [{ deliveries: [{ payload: { from: "Bo" } }] }],
  });
});

it("gives each kind of failure its exit code, and names the cause", async () => {
  const { run } = await team(server);
  const cases: [string, number, string][] = [
    ["sned", EXIT.usage, "Did you mean 'send'"],
    ["inbox --unred", EXIT.usage, "Did you mean '--unread'"],
    ["send -t Bo -s Empty", EXIT.usage, "The message is empty"],
    ["send -t Bo --payload [1]", EXIT.usage, "must be a JSON object"],
    ["send -t Bo -s Hi -a nowhere", EXIT.usage, "no such file"],
    ["release", EXIT.usage, "--all"],
    ["call delete_project", EXIT.usage, "Name the project"],
    ["send -t Adda -s Hi -m Hi", EXIT.notFound, "Did you mean 'Ada'"],
    ["ack 99 --json", EXIT.notFound, '{"error":{"code":"NOT_FOUND"'],
    ["keys", EXIT.denied, "needs an admin key"],
  ];
  for (const [command, code, cause] of cases) {
    expect(await run(command.split(" "))).toEqual({
      code,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  }
});
