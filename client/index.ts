import type { ProjectEvent } from "../contract/events.ts";
import type { Page } from "../contract/fields.ts";
import type { ArgumentsOf, ResultOf } from "../contract/operation.ts";
import type { AnyOperation } from "../contract/operations.ts";
import type { PassingKind } from "../contract/sockets.ts";
import { baseAddress, isToken } from "./address.ts";
import { type Answer, type Body, resultOf, type Sending } from "./answer.ts";
import { AgentMailError, invalid, unreachable } from "./error.ts";
import { type StreamOptions, type StreamStatus, streamEvents } from "./events.ts";
import { randomKey, withRetries } from "./retry.ts";
import { routes } from "./routes.ts";
import { type Dialer, type OpenSocket, watchChanges } from "./socket.ts";

export type { Answer, ProjectEvent, Sending, StreamOptions, StreamStatus };
export { AgentMailError };

type ByName = { [Op in AnyOperation as Op["name"]]: Op };
type Routes = typeof routes;

/** The operations whose request and result are both JSON. */
export type OperationName = {
  [Name in keyof Routes]: Routes[Name]["bytes"] extends null ? Name : never;
}[keyof Routes];
export type Arguments<Name extends keyof ByName> = ArgumentsOf<ByName[Name]> & {
  idempotency_key?: string;
};
export type Result<Name extends keyof ByName> = ResultOf<ByName[Name]>;
export type Row<Name extends OperationName> = Result<Name> extends Page<infer Item> ? Item : never;

export interface AgentMailOptions<Reply extends Answer = Response> {
  /** The server's address, such as `http://127.0.0.1:8765`. */
  url: string;
  token: string;
  /** The project of calls that name none: a slug, an absolute path or a git remote. */
  project?: string | undefined;
  /** How often to try again after a retryable failure. The default is 4. */
  retries?: number | undefined;
  /** Hears of each failure that is about to be tried again. */
  onRetry?: ((error: AgentMailError) => void) | undefined;
  /** Replaces the global `fetch`. */
  fetch?: ((url: string, init: Sending) => Promise<Reply>) | undefined;
  /** Replaces `new WebSocket`. */
  openSocket?: OpenSocket | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

/** Calls a server over REST. A write carries an idempotency key, so a retry never repeats it. */
export class AgentMail<Reply extends Answer = Response> {
  readonly #options: AgentMailOptions<Reply>;
  readonly #origin: string;
  #scopedProject: string | undefined;

  constructor(options: AgentMailOptions<Reply>) {
    // Either mistake would otherwise pass for a server that is away, and be tried again.
    const origin = baseAddress(options.url);
    if (!origin) throw invalid("url must be an address like http://127.0.0.1:8765.");
    if (!isToken(options.token ?? "")) throw invalid("token must be ASCII with no spaces.");
    this.#options = options;
    this.#origin = origin;
  }

  /** The same connection, for another project. */
  inProject(project: string): AgentMail<Reply> {
    return new AgentMail({ ...this.#options, project });
  }

  /** A refused reservation is a result with `code` set. Any other refusal throws. */
  async call<Name extends OperationName>(
    name: Name,
    args: Arguments<Name>,
    options: CallOptions = {},
  ): Promise<Result<Name>> {
    if (!Object.hasOwn(routes, name)) throw invalid(`There is no operation '${name}'.`);
    const idempotency_key = args.idempotency_key ?? (routes[name].writes ? randomKey() : undefined);
    return this.#retrying(options, async () =>
      this.#resultOf(await this.#request(name, { ...args, idempotency_key }, options)),
    );
  }

  /** Every row of a list, through all its pages. */
  async *list<Name extends OperationName>(
    name: Name,
    args: Arguments<Name>,
    options?: CallOptions,
  ): AsyncGenerator<Row<Name>> {
    let page: Page<Row<Name>> | undefined;
    do {
      page = (await this.call(name, { ...args, ...page?.next }, options)) as Page<Row<Name>>;
      yield* page.result;
    } while (page.has_more);
  }

  /** Stores a file, to attach by its `sha256`. `content` is called once for each try. */
  upload(content: () => Body, options: CallOptions = {}): Promise<Result<"upload_attachment">> {
    return this.#retrying(options, async () =>
      this.#resultOf(await this.#request("upload_attachment", {}, options, content())),
    );
  }

  /** The response's body is the file. */
  download(sha256: string, options: CallOptions = {}): Promise<Reply> {
    return this.#retrying(options, async () => {
      const response = await this.#request("download_attachment", { sha256 }, options);
      return response.ok ? response : this.#resultOf(response);
    });
  }

  /** The project's events as they happen. It reconnects by itself, and resumes by cursor. */
  events(options: StreamOptions = {}): AsyncGenerator<ProjectEvent> {
    const { agent, signal } = options;
    // The stream has its own pauses between tries.
    const once = new AgentMail({ ...this.#options, retries: 0 });
    async function status(): Promise<Result<"project_status">> {
      const end = { agent, after: Number.MAX_SAFE_INTEGER };
      if (agent !== undefined) await once.call("list_events", end, { signal });
      return once.call("project_status", {}, { signal });
    }
    const upTo = (seq: number, limit: number) =>
      once.list("list_recent_events", { before: seq + 1, limit }, { signal });
    const url = (after: number) => this.#socketAddress("list_events", { agent, after }, signal);
    return streamEvents({ ...this.#dialer(), status, upTo, url }, options);
  }

  /** Calls `changed` with the kinds of passing state that have changed, until `signal` aborts. */
  async watchSessions(
    changed: (kinds: readonly PassingKind[]) => void,
    { signal }: { signal: AbortSignal },
  ): Promise<void> {
    const url = await this.#socketAddress("list_sessions", {}, signal);
    await watchChanges(url, this.#dialer(), changed, signal);
  }

  #dialer(): Dialer {
    const { token, openSocket = (to, protocols) => new WebSocket(to, protocols) } = this.#options;
    return { token, openSocket };
  }

  async #socketAddress(
    name: keyof Routes,
    args: object,
    signal: AbortSignal | undefined,
  ): Promise<string> {
    return (await this.#address(name, args, { signal })).url.replace(/^http/, "ws");
  }

  #resultOf<Value>(answer: Answer): Promise<Value> {
    return resultOf(answer, this.#origin);
  }

  #retrying<Value>({ signal }: CallOptions, attempt: () => Promise<Value>): Promise<Value> {
    const { retries = 4, onRetry } = this.#options;
    return withRetries({ retries, onRetry, signal }, attempt);
  }

  /** The project that a key scoped to one reaches. */
  async #ownProject(options: CallOptions): Promise<string> {
    const { project }: Result<"health_check"> = await this.#resultOf(
      await this.#request("health_check", {}, options),
    );
    if (project !== null) return project;
    throw invalid("Name the project: pass project to AgentMail, or project_key to the call.");
  }

  /** Gives the address, and the arguments that it does not hold. */
  async #address(
    name: keyof Routes,
    args: object,
    options: CallOptions,
  ): Promise<{ url: string; rest: object }> {
    const route = routes[name];
    const rest: Record<string, unknown> = { ...args };
    if (route.project !== null) rest[route.project] ??= this.#options.project;
    if (route.project === "project_key") {
      rest.project_key ??= this.#scopedProject ??= await this.#ownProject(options);
    }
    const path = route.path.replace(/\{(\w+)\}/g, (_, field: string) => {
      const value = String(rest[field] ?? "");
      delete rest[field];
      // An address with such a part would mean another route.
      if (!/^\.{0,2}$/.test(value)) return encodeURIComponent(value);
      throw invalid(value ? `${field} can't be '${value}'.` : `${field} is required.`);
    });
    const query = new URLSearchParams();
    for (const [field, value] of route.json ? [] : Object.entries(rest)) {
      if (value !== undefined && value !== null)
        query.set(field, typeof value === "string" ? value : JSON.stringify(value));
    }
    return { url: `${this.#origin}${path}${query.size > 0 ? `?${query}` : ""}`, rest };
  }

  async #request(
    name: keyof Routes,
    args: object,
    options: CallOptions,
    content?: Body,
  ): Promise<Reply> {
    const { method, json } = routes[name];
    const { url, rest } = await this.#address(name, args, options);
    const headers = {
      authorization: `Bearer ${this.#options.token}`,
      ...(json && { "content-type": "application/json" }),
    };
    const body = json ? JSON.stringify(rest) : (content ?? null);
    const init = { method, headers, body, signal: options.signal ?? null, duplex: "half" } as const;
    try {
      // Without a `fetch` of the caller's, `Reply` is `Response`.
      return (await (this.#options.fetch ?? fetch)(url, init)) as Reply;
    } catch (error) {
      throw unreachable(
        `No answer from ${this.#origin}. Check that the server is running.`,
        true,
        error,
      );
    }
  }
}
