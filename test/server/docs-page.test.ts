import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

const ENTITIES = { "&quot;": '"', "&#39;": "'", "&amp;": "&" };

function commandsIn(markup: string): string[] {
  return Array.from(markup.matchAll(/<pre>(.*?)<\/pre>/gs), ([, text]) =>
    text.replace(/&quot;|&#39;|&amp;/g, (entity) => ENTITIES[entity]),
  );
}

it.each([{}, { project: "shop" }, { project: "shop", agent: "Cy" }])(
  "leads from /docs alone to a first message, and on, with a key for %j",
  async (scope) => {
    const connect = (token: string) => new AgentMail({ url: server.url, token });
    const workspace = `docs-page-${Object.keys(scope).length}`;
    const admin = await connect(server.rootToken).call("create_key", {
      name: "admin",
      role: "admin",
      workspace,
    });
    await connect(admin.token).call("ensure_project", { human_key: "shop" });
    const { token } = await connect(admin.token).call("create_key", { name: "newcomer", ...scope });
    const page = await (await fetch(`${server.url}/docs?${new URLSearchParams(scope)}`)).text();
    const [setKey, ...steps] = commandsIn(/<ol.*<\/ol>/s.exec(page)[0]);
    const samples = [
      "reply_message",
      "get_thread",
      "collect_replies",
      "file_reservation_paths",
      "search_messages",
    ].flatMap((name) =>
      commandsIn(new RegExp(`<details id="${name}">.*?</details>`, "s").exec(page)[0]),
    );
    const script = [setKey.replace("YOUR_KEY", token), ...steps, ...samples].join("\necho\n");
    const { stdout } = await promisify(execFile)("sh", ["-c", script], {
      env: { PATH: process.env.PATH },
    });

    const answers = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(answers.filter(({ error }) => error)).toEqual([]);
    expect(answers).toHaveLength(steps.length + samples.length);
    expect(answers[steps.length - 1].result).toMatchObject([
      { from: scope.agent ?? "Ada", body_md: "My first message." },
    ]);
  },
);
