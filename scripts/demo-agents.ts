import { setTimeout as sleep } from "node:timers/promises";
import {
  AgentMail,
  AgentMailError,
  type Arguments,
  type OperationName,
  type Result,
} from "../client/index.ts";
import { OVERSEER } from "../contract/access.ts";
import { nothingChanged, routesChanged } from "./demo-changes.ts";
import { type DemoServer, landing, openSession, sessionOf } from "./demo-sessions.ts";

const API = "BlueLake";
const UI = "GreenCastle";
const DATABASE = "RedStone";

const TASKS = {
  [API]: "Building the API",
  [UI]: "Building the screens",
  [DATABASE]: "Changing the schema",
};
type Agent = keyof typeof TASKS;
const AGENTS: Agent[] = [API, UI, DATABASE];

const FEATURES = ["checkout", "wishlist", "reviews", "coupons", "returns"];
const BEAT_MS = 2500;
const REVIEW = "review_request";
const SHARED_FILE = "src/auth.ts";

function proposal(feature: string): string {
  return `I propose **two endpoints** for ${feature}, both behind \`requireSession\`.

| Method | Path | Gives |
| --- | --- | --- |
| GET | \`/api/${feature}\` | A page, newest first |
| POST | \`/api/${feature}\` | The new row |

- [x] Validate the input
- [ ] Check the session in \`${SHARED_FILE}\`

Please acknowledge before you build on it.`;
}

/** Three agents that ship one feature after another, through the public API alone. */
export class DemoAgents {
  readonly #server: DemoServer;
  readonly #mail: AgentMail;
  readonly #speed: number;
  readonly #signal: AbortSignal;

  constructor(server: DemoServer, speed: number, signal: AbortSignal) {
    this.#server = server;
    this.#mail = new AgentMail(server);
    this.#speed = speed;
    this.#signal = signal;
  }

  /** Leaves the overseer two things to do: a question to answer and a dead task to requeue. */
  async join(): Promise<void> {
    await this.#call("ensure_project", {});
    await this.#takeUp("the storefront");
    for (const name of AGENTS) await openSession(this.#mail, this.#server, name, this.#signal);
    await this.#call("define_message_type", {
      name: REVIEW,
      schema: { type: "object", required: ["branch", "files"] },
      reply_schema: { type: "object", required: ["approved"] },
    });
    await this.#call("send_message", {
      sender_name: DATABASE,
      to: [OVERSEER],
      subject: "May I drop the legacy_carts table?",
      body_md: "Nothing has read it for 90 days. Dropping it **cannot be undone**, so I will wait.",
      importance: "high",
      ack_required: true,
    });
    await this.#call("send_message", {
      sender_name: API,
      to: ["queue:tests"],
      subject: "Run the payment tests",
      payload: { suite: "payments" },
      max_attempts: 1,
    });
    await this.#serve(DATABASE, "tests", { error: "The payment sandbox did not answer." });
  }

  async work(): Promise<void> {
    for (let round = 0; ; round++) {
      const feature = FEATURES[round % FEATURES.length] ?? "";
      const thread_id = `${feature}-${round + 1}`;
      try {
        // The first feature is under way at once, so that the page opens on something to see.
        await this.#begin(feature, thread_id, round === 0 ? 0 : 1);
        await this.#finish(feature, thread_id);
      } catch (error) {
        // The overseer may get in the way, as by cancelling a task.
        if (!(error instanceof AgentMailError) || this.#signal.aborted) throw error;
        console.error(`The agents gave up on ${feature}: ${error.message}`);
        for (const agent_name of AGENTS)
          await this.#call("release_file_reservations", { agent_name });
        await this.#pause(4);
      }
    }
  }

  async answerOverseer(): Promise<void> {
    for await (const event of this.#mail.events({ after: 0, signal: this.#signal })) {
      if (event.type !== "message.sent" || event.from !== OVERSEER) continue;
      for (const name of AGENTS.filter((agent) => event.to.includes(agent))) {
        await this.#pause(0.5);
        await this.#call("acknowledge_message", { agent_name: name, message_id: event.id });
        const body_md = "Noted. I am only a script, but a real agent would act on this now.";
        await this.#call("reply_message", { sender_name: name, message_id: event.id, body_md });
      }
    }
  }

  async #begin(feature: string, thread_id: string, beats: number): Promise<void> {
    await this.#takeUp(feature);
    await this.#call("report_changes", routesChanged(API, `${feature}-api`));
    await this.#call("report_changes", routesChanged(UI, `${feature}-screens`, API));
    await this.#reserve(API, [`src/api/${feature}.ts`, SHARED_FILE], thread_id);
    await this.#reserve(UI, [`src/ui/${feature}/**`], thread_id);
    await this.#reserve(DATABASE, ["src/db/schema.ts", "migrations/*.sql"], thread_id);
    await this.#edit(API, `${feature}-api`, "src/api/index.ts");
    await this.#edit(UI, `${feature}-screens`, "src/ui/app.tsx");
    await this.#edit(DATABASE, `${feature}-schema`, "src/db/schema.ts");
    await this.#call("report_landing", landing(DATABASE, `${feature}-schema`, false));
    await this.#pause(beats);
    const { id: message_id } = await this.#call("send_message", {
      sender_name: API,
      to: [UI, DATABASE],
      subject: `API for ${feature}`,
      body_md: proposal(feature),
      thread_id,
      ack_required: true,
    });
    await this.#pause(beats);
    await this.#call("acknowledge_message", { agent_name: UI, message_id });
    const body_md = "That suits the screens. Could the list take a `cursor` too?";
    await this.#call("reply_message", { sender_name: UI, message_id, body_md });
    await this.#pause(beats);
    await this.#call("reply_message", {
      sender_name: DATABASE,
      message_id,
      cc: [UI],
      body_md: "The migration is attached. It only adds a table, so it is safe to run live.",
      payload: { table: feature, indexes: ["user_id", "created_at"], reversible: true },
      attachments: [
        { name: `add-${feature}.sql`, text: `create table ${feature} (id integer primary key);\n` },
      ],
    });
    await this.#call("send_message", {
      sender_name: DATABASE,
      to: ["queue:review"],
      subject: `Review the ${feature} migration`,
      message_type: REVIEW,
      payload: { branch: thread_id, files: ["src/db/schema.ts"] },
    });
    await this.#pause(beats);
  }

  async #finish(feature: string, thread_id: string): Promise<void> {
    await this.#call("send_message", {
      sender_name: UI,
      to: [API],
      subject: `I need ${SHARED_FILE} next`,
      body_md: `The ${feature} screen needs the session hook. I am in line behind you.`,
      thread_id,
    });
    const holdThenRelease = async (): Promise<void> => {
      await this.#pause(3);
      await this.#serve(API, "review", { payload: { approved: true, comments: [] } });
      await this.#catchUp(API);
      await this.#call("report_landing", landing(DATABASE, `${feature}-schema`, true));
      await this.#pause(3);
      await this.#call("report_changes", nothingChanged(UI));
      await this.#call("release_file_reservations", { agent_name: API });
    };
    await Promise.all([this.#reserve(UI, [SHARED_FILE], thread_id), holdThenRelease()]);
    await this.#pause(1);
    await this.#serve(DATABASE, "tests", { payload: { passed: 48, failed: 0 } });
    for (const agent_name of [DATABASE, UI] as const) {
      await this.#catchUp(agent_name);
      await this.#call("release_file_reservations", { agent_name });
    }
  }

  async #takeUp(feature: string): Promise<void> {
    for (const name of AGENTS) {
      const task_description = `${TASKS[name]} for ${feature}`;
      await this.#call("register_agent", {
        name,
        program: "demo",
        model: "scripted",
        task_description,
      });
    }
  }

  async #edit(agent: Agent, branch: string, path: string): Promise<void> {
    const session_id = sessionOf(agent);
    await this.#call("update_session", { session_id, branch });
    await this.#call("check_edit", {
      session_id,
      files: [{ path, checkout: session_id, stamp: "demo" }],
    });
  }

  async #reserve(agent_name: Agent, paths: string[], reason: string): Promise<void> {
    await this.#call("file_reservation_paths", {
      agent_name,
      paths,
      reason,
      ttl_seconds: 900,
      wait_seconds: 50,
    });
  }

  /** Works on a queue's next task, if it has one. */
  async #serve(
    agent_name: Agent,
    queue: string,
    outcome: Pick<Arguments<"finish_task">, "payload" | "error">,
  ): Promise<void> {
    const { task } = await this.#call("claim_task", { agent_name, queue });
    if (!task) return;
    if (!outcome.error) await this.#pause(2);
    await this.#call("finish_task", { agent_name, claim_id: task.claim_id, ...outcome });
  }

  async #catchUp(agent_name: Agent): Promise<void> {
    const { result } = await this.#call("fetch_inbox", { agent_name, unread_only: true });
    for (const { id: message_id, ack_required } of result) {
      await this.#call(ack_required ? "acknowledge_message" : "mark_message_read", {
        agent_name,
        message_id,
      });
    }
  }

  #call<Name extends OperationName>(name: Name, args: Arguments<Name>): Promise<Result<Name>> {
    return this.#mail.call(name, args, { signal: this.#signal });
  }

  #pause(beats: number): Promise<void> {
    return sleep((beats * BEAT_MS) / this.#speed, undefined, { signal: this.#signal });
  }
}
