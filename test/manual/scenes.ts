// Stages the situations whose messages the manual quotes, so that it has the product's real words.
import { join } from "node:path";
import { expect } from "vitest";
import { type FakeClient, newClient, working } from "../support/fake-client.ts";
import { PATIENTLY } from "../support/team.ts";
import type { Page, Reader, Run } from "./reader.ts";

/** A session in a clone of its own, which can replace text in src/routes.ts. */
async function sessionIn(reader: Reader, name: string, branch: string) {
  const tree = reader.origin.clone(name);
  tree.git("checkout", "-B", branch);
  const client = await working({ user: reader.user, repo: tree.top }, name, { relayed: true });
  function edit(old_string: string, new_string: string): Promise<string> {
    const path = "src/routes.ts";
    const tool_input = { file_path: join(tree.top, path), old_string, new_string };
    return client.tool({ tool_name: "Edit", tool_input }, async () =>
      tree.write({ [path]: tree.read(path).replace(old_string, new_string) }),
    );
  }
  return { client, edit };
}

/** The README's story: Bo is warned, waits for Ada's change to land, and lands its own. */
export function readmeStory(): Record<string, Run> {
  let ada: Awaited<ReturnType<typeof sessionIn>>;
  let bo: typeof ada;
  let woken = "";
  async function land({ client }: typeof ada): Promise<string> {
    await client.shell("git commit --quiet -am Login");
    const { stdout } = await client.exec("agent-mail land");
    await client.shell("true");
    return stdout;
  }
  return {
    "conflicts at line 6": async (reader) => {
      reader.checkout.commit({ ".agent-mail.toml": 'check = "true"' });
      await reader.sh("git push --quiet");
      [ada, bo] = [
        await sessionIn(reader, "Ada", "rate-limit"),
        await sessionIn(reader, "Bo", "v2"),
      ];
      await ada.edit('"/login", login', '"/login", rateLimit, login');
      return bo.edit('"/login"', '"/v2/login"');
    },
    "that you waited for": async () => {
      await land(ada);
      await expect
        .poll(async () => (woken += await bo.client.hook("stop")), PATIENTLY)
        .toContain("`");
      return woken;
    },
    "has landed": async () => {
      await bo.client.shell(/`(git .*)`/.exec(woken)[1]);
      expect(await bo.edit('"/login"', '"/v2/login"')).toBe("");
      return land(bo);
    },
  };
}

/** Ada and Bo edit src/routes.ts in two clones. Gives what Bo is told when it reaches Ada's line. */
export async function conflictCaught(reader: Reader, { goAhead = false } = {}): Promise<string> {
  const { edit: ada } = await sessionIn(reader, "Ada", "fix-login");
  const { edit: bo } = await sessionIn(reader, "Bo", "main");

  expect(await ada('"/login", login', '"/login", rateLimit, login')).toBe("");
  expect(await bo('"/orders"', '"/v2/orders"')).toBe("");
  const refusal = await bo('"/login"', '"/v2/login"');
  if (goAhead) {
    expect(await bo('"/login"', '"/v2/login"')).toBe("");
    const conflicts = () => reader.startShell("agent-mail conflicts --all").ended;
    await expect.poll(conflicts, PATIENTLY).toMatchObject({ code: 3 });
  }
  return refusal;
}

export function sessionsPage(): Page {
  let bo: FakeClient;
  return {
    samples: {
      "You are Bo": async ({ user, checkout, sh }) => {
        await sh(
          `agent-mail agents register Ada --task "The parser"
          agent-mail send --as Ada -t Bo -s Hello -m Hi
          agent-mail reserve --as Bo 'src/api/**'`,
        );
        const place = { user, repo: checkout.top };
        await (await working(place, "Ada")).edit("src/parser.ts");
        bo = newClient(place, { env: { AGENT_NAME: "Bo" } });
        return bo.begin();
      },
      "has uncommitted changes": () => bo.mayEdit("src/parser.ts"),
      "git commit would": async () => {
        await bo.edit("src/api/users.ts");
        const refusal = await bo.mayRun("git commit -am Users");
        await bo.shell("find src -name parser.ts -delete");
        return refusal;
      },
      "new mail for Bo": async ({ sh }) => {
        await sh(
          `agent-mail send --as Ada -t Bo --ack --importance high -s "The schema changed" -m Look`,
        );
        let told = "";
        const hear = async () => {
          told += await bo.shell("true");
          return told;
        };
        await expect.poll(hear, PATIENTLY).toContain("schema");
        return told;
      },
    },
  };
}

function fails(script: string, code: number): Run {
  return (reader) => reader.sh(`${script} # exits with ${code}`);
}

function whileServerIsDown(run: Run): Run {
  return async (reader, sample) => {
    await reader.server.stop();
    const printed = await run(reader, sample);
    await reader.server.restart();
    return printed;
  };
}

export function troubleshootingPage(): Page {
  return {
    before: ({ sh }) =>
      sh("agent-mail guard install; agent-mail reserve --as Ada src; echo > src/parser.ts"),
    samples: {
      "No server is set": fails("AGENT_MAIL_URL= agent-mail status", 2),
      "Code's sandbox": whileServerIsDown(fails("SANDBOX_RUNTIME=1 agent-mail status", 6)),
      UNREACHABLE: whileServerIsDown(fails("agent-mail status", 6)),
      "is away": whileServerIsDown(async ({ user, checkout }) =>
        (await working({ user, repo: checkout.top }, "Bo")).alerts.join(),
      ),
      "Upgrade the command": fails(
        `curl -X PUT "$AGENT_MAIL_URL/v1/projects/demo/sessions/old-session" -A agent-mail/0.1.0 \\
          -H "Authorization: Bearer $AGENT_MAIL_TOKEN" -d '{}'`,
        22,
      ),
      UNAUTHENTICATED: fails("AGENT_MAIL_TOKEN=wrong agent-mail status", 5),
      "needs an admin key": fails("agent-mail keys", 5),
      "choose another with --port": ({ sh, server }) =>
        sh(`agent-mail serve --port ${new URL(server.url).port} # exits with 1`),
      "in use by another server": ({ sh, server }) =>
        sh(`agent-mail serve --port 0 --data ${server.dataDir} # exits with 1`),
      "this commit changes": fails("git commit -am Parser", 1),
      "could not check": whileServerIsDown(fails("git commit -am Parser", 1)),
      RECIPIENT_NOT_FOUND: fails("agent-mail send --as Ada -t Bob -s Hi -m Hi", 4),
      INVALID_ARGUMENT: fails(
        `agent-mail call file_reservation_paths --as Bo '{"paths": ["/workspaces/app/src/a.ts"]}'`,
        2,
      ),
    },
  };
}
