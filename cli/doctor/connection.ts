import { statSync } from "node:fs";
import { isRefusal } from "../../client/error.ts";
import { AgentMailError, type Result } from "../../client/index.ts";
import { VERSION, versionMismatch } from "../../contract/version.ts";
import { findCheckout } from "../checkout/checkout.ts";
import { clientFor, expecting } from "../connection/client.ts";
import { type Connection, connect } from "../connection/connect.ts";
import { isLoopback, proxyVariableFor } from "../connection/http.ts";
import { type AGENT_FLAGS, ifFound, isRegistered } from "../connection/identity.ts";
import { describeDoubt, lookUp } from "../connection/project.ts";
import { loadSettings, type Settings, settingsPath } from "../connection/settings.ts";
import { CliError } from "../system/exit.ts";
import type { ValuesOf } from "../terminal/flags.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

type Flags = ValuesOf<typeof AGENT_FLAGS>;

const MENDS: Partial<Record<AgentMailError["code"], string>> = {
  UNREACHABLE: "Start it with agent-mail serve, or correct the address with agent-mail login URL.",
  UNAUTHENTICATED:
    "Get a key from an admin (agent-mail keys create), then run agent-mail login URL.",
  AMBIGUOUS_PROJECT: "Pass --project SLUG, or set AGENT_MAIL_PROJECT.",
  FORBIDDEN: "Use a key that reaches this project, or pass --project with the key's own.",
};

/** Each check needs the one before it, so a refusal is the last finding. */
export async function diagnoseConnection(flags: Flags): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    for await (const finding of checks(flags)) findings.push(finding);
  } catch (error) {
    if (error instanceof AgentMailError) findings.push(problem(error.message, MENDS[error.code]));
    else if (error instanceof CliError) findings.push(problem(error.message));
    else throw error;
  }
  return findings;
}

async function* checks(flags: Flags): AsyncGenerator<Finding> {
  const settings = loadSettings();
  yield* checkSettings(settings);
  const key = await clientFor(settings, 0).call("health_check", {});
  yield ok(`The server answers, and the key has the ${key.role} role in ${key.workspace}.`);
  const mismatch = versionMismatch(VERSION, key.version);
  if (mismatch) yield problem(mismatch);
  const connection = await connect({ project: flags.project, retries: 0 });
  const project = await ifFound(connection.mail.call("project_status", {}));
  if (!project) {
    yield problem(
      `There is no project for ${connection.project}.`,
      "Run this in a git checkout, pass --project, or start one with agent-mail agents register NAME.",
    );
    return;
  }
  yield* checkProject(project);
  yield* checkRepository(connection, project.slug);
  yield* checkPath(connection, project);
  yield await checkAgent(connection, flags.as ?? settings.agent, key.agent);
}

function* checkSettings({ url, source }: Settings): Generator<Finding> {
  yield ok(`The server is ${url}, with the key in ${source}.`);
  for (const path of [settingsPath("settings"), settingsPath("local-server")]) {
    const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
    if (mode & 0o077) {
      yield problem(`Other users can read ${path}.`, `Run chmod 600 '${path}'.`);
    }
  }
  const proxy = proxyVariableFor(url);
  if (proxy)
    yield ok(`Requests go through the proxy in ${proxy}, unless NO_PROXY names the server.`);
  if (url.startsWith("http:") && !isLoopback(url)) {
    yield warning("The key crosses the network unencrypted.", "Use an https:// address.");
  }
}

function* checkProject(project: Result<"project_status">): Generator<Finding> {
  yield ok(`The project is ${project.slug}.`);
  if (project.restoring) {
    yield problem(
      "A restore or import is unfinished, so it takes no writes.",
      "Run the same agent-mail restore or import again. It goes on where it stopped.",
    );
  }
  const followers = [
    ["search index", project.history.failures],
    ["archive", project.archive.failures],
    ...project.outbox.map(({ project, failures }) => [`outbox to ${project}`, failures] as const),
  ] as const;
  for (const [name, failures] of followers) {
    if (failures === 0) continue;
    yield warning(
      `The last ${failures} tries to update its ${name} failed.`,
      "It catches up by itself once the cause, which is in the server's log, is gone.",
    );
  }
}

/** Reservations protect nothing from a clone that is in another project. */
async function* checkRepository(
  { mail, checkout }: Connection,
  slug: string,
): AsyncGenerator<Finding> {
  if (checkout.remote === undefined) return;
  // What it remembers has changed since it was read, if this was its first connection.
  const found = await lookUp(mail, await findCheckout(checkout.path)).catch(
    expecting("FORBIDDEN", "AMBIGUOUS_PROJECT"),
  );
  const doubt = found?.slug === slug && describeDoubt(found);
  if (doubt) yield warning(doubt.found, doubt.mend);
}

/** Agents name a project by its path alone, so that must lead to the same one. */
async function* checkPath(
  { mail, checkout }: Connection,
  { slug }: Result<"project_status">,
): AsyncGenerator<Finding> {
  const { path, remote } = checkout;
  if (remote === undefined) return;
  try {
    const byPath = await ifFound(mail.call("project_status", { project_key: path }));
    if (byPath?.slug === slug) yield ok(`Agents that give the path ${path} reach it too.`);
    else {
      yield warning(
        `Agents that give the path ${path} reach ${byPath?.slug ?? "no project"}.`,
        `Have them use the project ${slug}, as agent-mail init does.`,
      );
    }
  } catch (error) {
    if (!isRefusal(error, "AMBIGUOUS_PROJECT")) throw error;
    const removal = `agent-mail call remove_project_alias '${JSON.stringify({ path })}'`;
    yield warning(error.message, `With an admin key: ${removal} --project OTHER`);
  }
}

async function checkAgent(
  { mail }: Connection,
  chosen: string | undefined,
  bound: string | null,
): Promise<Finding> {
  const name = chosen ?? bound;
  if (!name) return ok("Sessions get their own names. For your own commands, pass --as NAME.");
  if (bound && bound.toLowerCase() !== name.toLowerCase()) {
    return problem(`The key acts only as ${bound}, not as ${name}.`, `Set AGENT_NAME=${bound}.`);
  }
  if (await isRegistered(mail, name)) return ok(`You act as ${name}.`);
  return warning(`${name} has not registered here.`, `Run agent-mail agents register ${name}.`);
}
