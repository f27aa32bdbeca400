import { expect, it } from "vitest";
import { VERSION } from "../../contract/version.ts";
import { working } from "../support/fake-client.ts";
import { replaced, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace } from "../support/workplace.ts";

const server = await sharedServer();

it("tells an older command to upgrade when it opens a session, and still takes its mail", async () => {
  const { mail } = await newWorkplace(server);
  const { slug } = await mail.call("project_status", {});
  const call = async (method: string, path: string, body: object) => {
    const headers = {
      authorization: `Bearer ${server.agentKey}`,
      "user-agent": "agent-mail/0.1.0",
    };
    const url = `${server.url}/v1/projects/${slug}/${path}`;
    return (await fetch(url, { method, headers, body: JSON.stringify(body) })).json();
  };

  const opened = await call("PUT", "sessions/old-session", { program: "x", checkout: "checkout" });
  expect(opened.error.message).toBe(
    `The agent-mail command is version 0.1.0, and the server ${VERSION}. Upgrade the command.`,
  );
  const letter = { sender_name: "Ada", to: ["Bo"], subject: "Hi", body_md: "Text" };
  expect(await call("POST", "messages", letter)).toHaveProperty("id");
});

it("says in one line to upgrade an older server, and blocks no edit", async () => {
  const place = await newWorkplace(server);
  const { url } = await startProxy(server.url, ({ answer }) => {
    const text = answer.body.toString();
    const older = text.replace(`"version":"${VERSION}"`, '"version":"0.1.0"');
    return older === text ? undefined : replaced(200, "application/json", older);
  });
  const env = { AGENT_MAIL_URL: url };
  const line = `The agent-mail command is version ${VERSION}, and the server 0.1.0. Upgrade the server.`;

  const ada = await working(place, "Ada", { env });
  expect(await ada.edit("a.ts")).toBe("");
  expect(ada.alerts).toEqual([expect.stringContaining(line)]);
  const run = (...args: string[]) => place.user.run(args, { cwd: place.repo, env });
  expect(await run("conflicts")).toMatchObject({ code: 1, stderr: `${line}\n` });
  expect((await run("inbox", "--as", "Ada")).code).toBe(0);
});
