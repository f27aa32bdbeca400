import { DurableObject } from "cloudflare:workers";
import { drizzle } from "drizzle-orm/durable-sqlite";
import { migrate } from "drizzle-orm/durable-sqlite/migrator";
import {
  type Call,
  type Outcome,
  type ProjectRecord,
  SOCKET_HEADER,
  type SocketRequest,
} from "../../contract/call.ts";
import migrations from "../../migrations/project/migrations.js";
import { noteHungUp } from "./arbitration/line/turns.ts";
import type { ArchiveReply, ArchiveRequest } from "./archive/requests.ts";
import { CallBatcher } from "./core/batcher.ts";
import { emit } from "./core/log.ts";
import { servePeer } from "./cross-project/receive.ts";
import { cleanUp, type DoomedProject, gone, isDeleted, markDeleted } from "./erasure/deletion.ts";
import { lastingViewerOf } from "./events/events.ts";
import { assemble, type Parts } from "./parts.ts";
import type { PeerReply } from "./peers/protocol.ts";
import { addBuiltInAgents } from "./registration/registration.ts";

const RECORD = "project";

/** One project's state. This class only passes calls to its parts. */
export class Project extends DurableObject<Env> {
  /** Undefined until the first call says which project this is, and once it is deleted. */
  #parts: Parts | undefined;
  readonly #batcher = new CallBatcher();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair("ping", "pong"));
    if (isDeleted(ctx.storage)) return;
    void ctx.blockConcurrencyWhile(async () => {
      await migrate(drizzle(ctx.storage), migrations);
      const project = ctx.storage.kv.get<ProjectRecord>(RECORD);
      if (project) this.#parts = assemble(ctx, env, project, await ctx.storage.getAlarm());
    });
  }

  call(call: Call): Promise<Outcome> {
    return this.#dispatch(call);
  }

  async archive(project: ProjectRecord, request: ArchiveRequest): Promise<ArchiveReply> {
    const parts = this.#open(project);
    if (!parts) return gone(project);
    try {
      return await parts.services.archive.serve(request);
    } finally {
      parts.store.runDueJobs();
    }
  }

  /** Called by the other projects of its workspace. */
  async peer(project: ProjectRecord, request: string): Promise<string> {
    await this.#batcher.join();
    const parts = this.#open(project);
    const reply: PeerReply = parts
      ? await servePeer(parts.store, parts.services, JSON.parse(request))
      : { gone: true };
    return JSON.stringify(reply);
  }

  async destroy(project: DoomedProject): Promise<void> {
    if (!isDeleted(this.ctx.storage)) {
      this.#parts?.store.close();
      this.#parts = undefined;
      await markDeleted(this.ctx, project);
    }
    await cleanUp(this.ctx, this.env);
  }

  /** Sockets can't be opened by RPC. Only the Worker reaches this, with a request of its own. */
  override async fetch(request: Request): Promise<Response> {
    const opening: SocketRequest = JSON.parse(
      decodeURIComponent(request.headers.get(SOCKET_HEADER) ?? ""),
    );
    const { project } = opening;
    const parts = this.#open(project);
    if (!parts) return Response.json(gone(project));
    const { 0: client, 1: server } = new WebSocketPair();
    if ("ticket" in opening) {
      const { socketId, call } = opening;
      if (!call) parts.waits.accept(server, opening);
      else {
        const attempt = (): Promise<Outcome> => this.#dispatch({ ...call, project });
        const outcome = await parts.waits.offer(server, socketId, attempt);
        if ("error" in outcome || !outcome.pending) return Response.json(outcome);
      }
    } else if ("listener" in opening) parts.listeners.accept(server, opening);
    else if ("sessionId" in opening) parts.sessions.accept(server, opening.sessionId);
    else
      parts.streams.accept(
        server,
        parts.store.write((tx) => lastingViewerOf(tx, opening)),
        opening,
      );
    return new Response(null, { status: 101, webSocket: client });
  }

  /** Only listeners say anything but pings, which the runtime answers without waking the object. */
  override async webSocketMessage(socket: WebSocket): Promise<void> {
    await this.#parts?.listeners.heard(socket);
  }

  override webSocketClose(socket: WebSocket): void {
    // Completes the closing handshake, which the runtime leaves to a hibernating object.
    if (socket.readyState === WebSocket.CLOSING) socket.close(1000);
    if (!this.#parts) return;
    const { store, subscriptions, sessions, waits } = this.#parts;
    const ticket = waits.ticketOf(socket);
    sessions.closed(socket);
    subscriptions.closed(socket);
    if (ticket && !waits.isConnected(ticket)) store.write((tx) => noteHungUp(tx, ticket));
  }

  override webSocketError(socket: WebSocket): void {
    this.webSocketClose(socket);
  }

  override async alarm(): Promise<void> {
    // A claim that falls due must not be kept for a session that has gone silent.
    this.#parts?.sessions.look();
    await this.#parts?.store.alarm();
    if (!this.#parts && isDeleted(this.ctx.storage)) await cleanUp(this.ctx, this.env);
  }

  async #dispatch(call: Call): Promise<Outcome> {
    await this.#batcher.join();
    return this.#open(call.project)?.dispatcher.dispatch(call) ?? gone(call.project);
  }

  #open(project: ProjectRecord): Parts | undefined {
    if (this.#parts || isDeleted(this.ctx.storage)) return this.#parts;
    const parts = assemble(this.ctx, this.env, project, null);
    parts.store.write((tx) => {
      this.ctx.storage.kv.put(RECORD, project);
      addBuiltInAgents(tx);
      emit(tx, "project.created", { slug: project.slug, human_key: project.humanKey });
    });
    this.#parts = parts;
    return parts;
  }
}
