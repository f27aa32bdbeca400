// What each page's text assumes, and how to run those of its samples that need more than a shell.
import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { fakeAccount } from "../support/fake-account.ts";
import { working } from "../support/fake-client.ts";
import { referenceDatabase } from "../support/reference-database.ts";
import {
  type Page,
  printedBy,
  type Reader,
  type Run,
  serverForTest,
  untilPrinted,
} from "./reader.ts";
import { conflictCaught, readmeStory, sessionsPage, troubleshootingPage } from "./scenes.ts";

const asAdmin = (reader: Reader) => reader.useAdminKey();

const deploy: Run = async ({ server }) => {
  const { ok, output } = await (await fakeAccount(server)).deploy();
  expect(ok, output).toBe(true);
  return output;
};

const serve: Run = (reader, sample) =>
  untilPrinted(reader.startShell(`${sample} --port 0`), "Ctrl-C");

/** Runs the sample after a script that the reader is assumed to have run. */
function after(script: string): Run {
  return async (reader, sample) => {
    await reader.sh(script);
    return reader.sh(sample);
  };
}

/** Runs the sample, and keeps the id that it prints for the samples that follow. */
function keeping(name: string, id: RegExp): Run {
  return async (reader, sample) => {
    const printed = await reader.sh(sample);
    reader.values[name] = String(id.exec(printed));
    return printed;
  };
}

const REVIEWER = "printf '#!/bin/sh\\necho Looks good' > review.py; chmod +x review.py";

export const pages: Record<string, Page> = {
  "README.md": {
    samples: {
      ...readmeStory(),
      // The reader has no client installed, so this names one.
      "agent-mail init": ({ sh }) => sh("agent-mail init claude"),
      "api()": async (reader, sample) => {
        const printed = await reader.sh(sample);
        expect(printed).toContain("I have the parser.");
        return printed;
      },
    },
  },
  "docs/agent-setup.md": {
    samples: {
      // The command is installed already. test/clients runs the real Claude Code after init.
      "claude -p": (reader, sample) =>
        reader.sh(
          `npm() { :; }; claude() { agent-mail doctor | grep "Claude Code is set up"; }\n${sample}`,
        ),
    },
  },
  "docs/access.md": {
    before: asAdmin,
    samples: { '"laptop 1"': keeping("KEY_ID", /key_\w+/) },
  },
  "docs/backup.md": {
    async before(reader) {
      await reader.sh(
        `agent-mail send --project demo --as Ada -t Bo -s "Login plan" -m "I'll take the token refresh."
        agent-mail send --as Ada -t Bo -s "The password" -m "It is hunter2."`,
      );
      reader.useAdminKey();
    },
    samples: {
      "agent-mail restore": async (reader, sample) => {
        const { url, rootToken } = await serverForTest();
        Object.assign(reader.values, {
          "https://mail.example.com": url,
          THE_ROOT_TOKEN: rootToken,
        });
        return reader.sh(sample);
      },
    },
  },
  "docs/calling.md": {
    samples: {
      "human overseer": async (reader) => {
        await reader.sh(
          `agent-mail send --as Bo -t Ada --ack -s "API design question" -m "Should we use REST or GraphQL?"
          AGENT_MAIL_TOKEN=THE_ROOT_TOKEN agent-mail send --as overseer -t Ada --importance urgent \\
            -s "Hold the release" -m "Wait for the security review."`,
        );
        const ada = await working({ user: reader.user, repo: reader.checkout.top }, "Ada");
        return ada.mcp("fetch_inbox", { mark_read: true });
      },
      "mail.list": async (reader, sample) => {
        expect(await printedBy(reader.startNode(sample))).toContain("Hello");
        return "";
      },
      RECIPIENT_NOT_FOUND: (reader) =>
        reader.sh(
          `curl "$AGENT_MAIL_URL/v1/projects/demo/messages" -H "Authorization: Bearer $AGENT_MAIL_TOKEN" \\
            -d '{"sender_name": "Ada", "to": ["Bob"], "subject": "Hi", "body_md": "Hi"}' # exits with 22`,
        ),
    },
  },
  "docs/coming-from-mcp-agent-mail.md": {
    async before(reader) {
      const old = referenceDatabase(join(reader.checkout.top, "storage.sqlite3"));
      const project = old.project("/old/shop");
      const ada = old.agent(project, "Ada");
      old.message(project, ada, [{ agent_id: ada }]);
      old.database.close();
      await reader.sh("mkdir ~/.mcp_agent_mail_git_mailbox_repo");
      reader.useAdminKey();
    },
  },
  "docs/command-line.md": {
    before: (reader) =>
      reader.sh(`echo more >> src/parser.ts; echo picture > screenshot.png; ${REVIEWER}`),
    samples: {
      ollama: async (reader, sample) => {
        await reader.sh(
          `printf '#!/bin/sh\\ncat' > ~/.bin/ollama; chmod +x ~/.bin/ollama
          agent-mail agents register Helper; agent-mail send -t Helper -s Question -m "Say this back."
          ${sample} --drain`,
        );
        expect(await reader.sh("agent-mail inbox --bodies")).toContain("Say this back.");
        return "";
      },
      "agent-mail work": async (reader, sample) => {
        await reader.sh("agent-mail send -t queue:review -s Review -m Please");
        return untilPrinted(reader.startShell(sample), "done.");
      },
    },
  },
  "docs/commit-guard.md": {
    before: (reader) =>
      reader.sh(
        `agent-mail reserve --as Ada 'src/api/**' -r "new router"; echo > src/api/users.ts`,
      ),
  },
  "docs/conflicts.md": {
    samples: {
      "conflicts at line 6": (reader) => conflictCaught(reader, { goAhead: true }),
      "conflicts --all": (reader, sample) => reader.sh(`${sample} # exits with 3`),
    },
  },
  "docs/deploying.md": { samples: { "npm run deploy": deploy } },
  "docs/getting-started.md": {
    fromNothing: true,
    samples: {
      "npm run deploy": deploy,
      "keys create": keeping("THE_KEY", /am_[\w-]{43}/),
      "agent-mail login": (reader, sample) => reader.sh(sample, reader.values.THE_KEY),
      "agent-mail agents": async (reader, sample) => {
        await working({ user: reader.user, repo: reader.origin.clone("teammate").top }, "BlueLake");
        const printed = await reader.sh(sample);
        expect(printed).toMatch(/BlueLake.*working/);
        return printed;
      },
    },
  },
  "docs/landing.md": {
    samples: {
      "check = ": (reader, sample) => {
        const project = '{"name": "app", "scripts": {"test": "true"}}';
        reader.checkout.commit({
          ".agent-mail.toml": sample,
          ".npmrc": "audit=false\noffline=true\nupdate-notifier=false",
          "package.json": project,
          "package-lock.json": '{"name": "app", "lockfileVersion": 3, "packages": {}}',
        });
        return reader.sh("git push --quiet");
      },
    },
  },
  "docs/mail.md": {
    before: (reader) => reader.sh("echo trace > trace.zip"),
    samples: {
      "d1 execute": async (reader, sample) => {
        await reader.sh("agent-mail search trace");
        await reader.server.stop();
        const rows = globSync(join(reader.server.dataDir, "state/d1/*/*.sqlite")).flatMap(
          (file) => {
            using database = new DatabaseSync(file);
            const isHistory = database.prepare("pragma table_info(messages)").get();
            return isHistory ? database.prepare(String(sample.split('"')[1])).all() : [];
          },
        );
        expect(rows).toContainEqual(expect.objectContaining({ sender: "Ada" }));
        return "";
      },
    },
  },
  "docs/overseer.md": { before: asAdmin },
  "docs/reservations.md": {
    samples: {
      "agent-mail join": after(
        "agent-mail call ensure_project --project git@github.com:team/app.git",
      ),
    },
  },
  "docs/running.md": { samples: { "agent-mail serve": serve } },
  "docs/sessions.md": sessionsPage(),
  "docs/structured-work.md": {
    before: (reader) => reader.sh(REVIEWER),
    samples: {
      GITHUB_SHA: async (reader, sample) => {
        const key = await reader.sh(
          `agent-mail agents register CI --project demo > /dev/null
          AGENT_MAIL_TOKEN=THE_ROOT_TOKEN agent-mail keys create CI --agent CI 2> /dev/null`,
        );
        return reader.sh(`GITHUB_SHA=9c1f AGENT_MAIL_TOKEN=${key}\n${sample}`);
      },
    },
  },
  "docs/troubleshooting.md": troubleshootingPage(),
  "docs/upgrading.md": { before: asAdmin },
  "docs/waiting.md": {
    async before(reader) {
      await reader.sh(
        `agent-mail send --as Ada -t Bo -s Hello -m Hi
        agent-mail send --as Ada -t Bo -s Hello -m Hi --project demo`,
      );
      reader.useAdminKey();
    },
    samples: {
      "mail.events": (reader, sample) => untilPrinted(reader.startNode(sample), "Hello"),
      "new WebSocket": (reader, sample) =>
        untilPrinted(
          reader.startNode(`const token = process.env.AGENT_MAIL_TOKEN;\n${sample}`),
          "message.sent",
        ),
      "webhooks add": async (reader, sample) => {
        const printed = await keeping("WEBHOOK_ID", /wh_\w+/)(reader, sample);
        reader.values.THE_SECRET = String(/whsec_\S+/.exec(printed));
        return printed;
      },
      standardwebhooks: async (reader, sample) => {
        const [{ body, headers }] = reader.receiver.requests;
        const given = JSON.stringify(["THE_SECRET", body, headers]);
        const program = `const [secret, rawBody, headers] = ${given};\n${sample}`;
        expect(await printedBy(reader.startNode(program))).toContain("webhook.test");
        return "";
      },
    },
  },
};
