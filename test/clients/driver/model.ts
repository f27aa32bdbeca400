import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Api, Request } from "./client.ts";
import type { Reply, Step, Subagent } from "./steps.ts";

interface Script {
  steps: Step[];
  heard: string[];
}

const SUMMARY = "The work so far, in short.";

/** A model on loopback that follows a script, and keeps what each request told it. */
export class ScriptedModel implements Script {
  readonly steps: Step[] = [];
  readonly heard: string[] = [];
  /** The main agent's last request, whole: instructions, tools and conversation. */
  lastRequest = "";
  /** Whether the main agent's last reply was words, which end a turn. */
  finished = true;
  /** What a step of the script threw. */
  failure: unknown;

  readonly #api: Api;
  /** Where the paths of its steps start. */
  cwd: string;
  readonly #subagents: Subagent[] = [];
  readonly #server = createServer(async (request, response) => {
    try {
      const body = await text(request);
      const parsed = this.#api.parse(request.url ?? "", body);
      if (!parsed) return void response.writeHead(404).end();
      const events = this.#api.answer(parsed.aside ? SUMMARY : await this.#reply(parsed, body));
      // Gemini CLI asks for a summary without streaming.
      if (request.url?.endsWith(":generateContent")) response.end(JSON.stringify(events[0]));
      else response.writeHead(200, { "content-type": "text/event-stream" }).end(stream(events));
    } catch (error) {
      this.failure = error;
      response.writeHead(400).end();
    }
  });
  /** Sub-agents that the main agent has started and not heard back from. */
  #awaited: Subagent[] = [];
  readonly #unfinished: string[] = [];

  constructor(api: Api, cwd: string) {
    this.#api = api;
    this.cwd = cwd;
  }

  /** Gives its address. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** Drops the rest of a turn that was cut short. */
  abandon(): void {
    this.steps.length = 0;
    this.#awaited = [];
    this.#unfinished.length = 0;
    this.finished = true;
  }

  async #reply({ messages }: Request, body: string): Promise<string | object[]> {
    const news = messages.slice(messages.lastIndexOf(null) + 1).join("\n");
    const told = messages.join("\n");
    const subagent = this.#subagents.find(({ task }) => told.includes(task));
    if (subagent) {
      subagent.heard.push(news);
      const reply = (await next(subagent)) ?? "Done.";
      if (typeof reply !== "string") return this.#calls(reply);
      const report = `${reply} ${subagent.report}`;
      return this.#api.finish ? [this.#api.finish(report)] : report;
    }

    this.lastRequest = body;
    this.finished = false;
    // What is heard while waiting for sub-agents belongs to the step that started them.
    this.#unfinished.push(news);
    this.#awaited = this.#awaited.filter(({ report }) => !told.includes(report));
    if (this.#api.wait && this.#awaited.length > 0) return this.#api.wait;
    this.heard.push(this.#unfinished.splice(0).join("\n"));

    const reply = (await next(this)) ?? "Done.";
    if (typeof reply !== "string") return this.#calls(reply);
    this.finished = true;
    return reply;
  }

  #calls(reply: Exclude<Reply, string>): object[] {
    const actions = [reply].flat();
    const started = actions.filter((action) => action.kind === "subagent");
    this.#subagents.push(...started);
    this.#awaited.push(...started);
    return actions.map((action) => this.#api.call(action, this.cwd));
  }
}

async function next({ steps, heard }: Script): Promise<Reply | undefined> {
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const reply = typeof step === "function" ? await step(heard.at(-1) ?? "") : step;
    if (reply !== undefined) return reply;
  }
  return undefined;
}

function stream(events: object[]): string {
  return events
    .map((event) => {
      const name = "type" in event ? `event: ${event.type}\n` : "";
      return `${name}data: ${JSON.stringify(event)}\n\n`;
    })
    .join("");
}
