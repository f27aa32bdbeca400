import type { AgentMailError } from "../../client/index.ts";
import { type FrameOptions, framesOf } from "../../client/socket.ts";
import { VERSION, versionMismatch } from "../../contract/version.ts";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { ProjectFiles } from "../checkout/files.ts";
import { variable } from "../system/environment.ts";
import { CliError } from "../system/exit.ts";
import { warn } from "../terminal/print.ts";
import { type Client, clientFor, dialerFor } from "./client.ts";
import { isCheckoutOf, isNewDoubt, type Joining, joinProject } from "./project.ts";
import { loadSettings, type Settings } from "./settings.ts";

export interface ConnectOptions {
  cwd?: string | undefined;
  /** A checkout that the caller has already found. */
  checkout?: Checkout | undefined;
  /** Overrides AGENT_MAIL_PROJECT and the checkout's own project. */
  project?: string | undefined;
  /** The default is `loadSettings()`. For a model's connection, pass `modelSettings()`. */
  settings?: Settings | undefined;
  /** With false, a checkout that has no project is refused with NOT_FOUND and none is made. */
  create?: boolean | undefined;
  /** Says a doubt about the project every time, and not only when it is new. */
  repeatsDoubt?: boolean | undefined;
  /** Refuses a server of another version, for work that needs its internal operations. */
  sameVersion?: boolean | undefined;
  /** The default is 2. */
  retries?: number | undefined;
  onRetry?: ((error: AgentMailError) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface Connection {
  /** Its calls go to `project`. */
  mail: Client;
  /** A slug if the server was asked, and otherwise the name, path or remote that was given. */
  project: string;
  /** The checkout that the project's paths start at. From a submodule, that is the outer one. */
  checkout: Checkout;
  files: ProjectFiles;
  settings: Settings;
  /** Says so if the repository may also have another project, and how to join them. */
  doubt: string | undefined;
}

/** The frames of one socket, until it ends. `path` follows the project's own. */
export function framesAt(
  { settings, project }: Connection,
  path: string,
  options: FrameOptions,
): AsyncGenerator<string> {
  const origin = settings.url.replace(/^http/, "ws");
  const url = `${origin}/v1/projects/${encodeURIComponent(project)}/${path}`;
  return framesOf(url, dialerFor(settings), options);
}

/** A client for the project of the checkout that the command runs in. */
export async function connect(options: ConnectOptions = {}): Promise<Connection> {
  const { settings = loadSettings(), create = true, signal } = options;
  const server = clientFor(settings, options.retries, options.onRetry);
  const found = options.checkout ?? (await findCheckout(options.cwd));
  const named = options.project ?? variable("AGENT_MAIL_PROJECT");
  const joining: Joining = { named, create, signal };
  const [joined, health] = await Promise.all([
    joinProject(server, found, joining),
    options.sameVersion ? server.call("health_check", {}, { signal }) : undefined,
  ]);
  const mismatch = health && versionMismatch(VERSION, health.version);
  if (mismatch) throw new CliError(mismatch);
  const { project, checkout, doubt } = joined;
  if (options.repeatsDoubt ? doubt : isNewDoubt(joined)) warn(`Agent Mail: ${doubt}`);
  const files = new ProjectFiles(checkout, (clone) => isCheckoutOf(server, clone, project));
  return { mail: server.inProject(project), project, checkout, files, settings, doubt };
}
