import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { AgentMail, type Arguments } from "../../client/index.ts";
import { type Environment, newUser } from "./cli.ts";
import { workingTree } from "./clones.ts";
import type { TestServer } from "./server.ts";

let projects = 0;

/** For one test: a user's repository, whose project has the agents Ada and Bo. */
export async function newWorkplace(server: TestServer) {
  const user = await newUser(server);
  onTestFinished(() => user.dispose());
  const remote = `https://example.com/team/app-${++projects}.git`;
  const repo = await user.repository("my app", remote);
  const mail = new AgentMail({ url: server.url, token: server.agentKey, project: remote });
  for (const agent_name of ["Ada", "Bo"]) {
    await mail.call("macro_start_session", { agent_name, program: "test", model: "none" });
  }

  async function write(files: Record<string, string | Uint8Array>, cwd = repo): Promise<void> {
    workingTree(cwd).write(files);
  }

  return {
    user,
    remote,
    repo,
    mail,
    write,
    reserve: (agent_name: string, paths: string[], rest = {}) =>
      mail.call("file_reservation_paths", { agent_name, paths, reason: "refactor", ...rest }),
    mailAda: (subject: string, rest: Partial<Arguments<"send_message">> = {}) =>
      mail.call("send_message", {
        sender_name: "Bo",
        to: ["Ada"],
        subject,
        body_md: "Body",
        ...rest,
      }),
    /** Changes the files and stages them. */
    async stage(names: string[], cwd = repo): Promise<void> {
      await write(Object.fromEntries(names.map((name) => [name, crypto.randomUUID()])), cwd);
      await user.git(cwd, "add", "--all");
    },
    /** Runs git, which may fail. */
    tryGit: (args: string[], env: Environment = {}, cwd = repo) =>
      user.start("git", args, { cwd, env }).ended,
  };
}

export type Workplace = Awaited<ReturnType<typeof newWorkplace>>;

/** A server that takes connections and never answers. `close` leaves its address unused. */
export async function silentServer() {
  const sockets: Socket[] = [];
  const listener = createServer((socket) => sockets.push(socket.on("error", () => {})));
  await once(listener.listen(0, "127.0.0.1"), "listening");
  function close(): void {
    for (const socket of sockets) socket.destroy();
    listener.close();
  }
  onTestFinished(close);
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return { env: { AGENT_MAIL_URL: url }, sockets, close };
}
