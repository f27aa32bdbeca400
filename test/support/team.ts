import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { newUser, type RunOptions } from "./cli.ts";
import type { TestServer } from "./server.ts";

export const PATIENTLY = { timeout: 30_000 };

/** A new project with the agents Ada and Bo, and a user at a shell in its checkout who acts as Ada. */
export async function team(server: TestServer) {
  const user = await newUser(server);
  onTestFinished(user.dispose);
  user.env.AGENT_NAME = "Ada";
  const remote = `git@example.com:team/${randomUUID()}.git`;
  const cwd = await user.repository("app", remote);
  const mail = new AgentMail({ url: server.url, token: server.agentKey, project: remote });
  for (const agent_name of ["Ada", "Bo"]) {
    await mail.call("macro_start_session", { agent_name, program: "test", model: "none" });
  }
  const start = (args: string[], options?: RunOptions) =>
    user.start("agent-mail", args, { cwd, ...options });
  const run = (args: string[], options?: RunOptions) => start(args, options).ended;
  return {
    user,
    cwd,
    remote,
    mail,
    start,
    run,
    /** Runs a command with --json, and throws unless it succeeds. */
    async json(args: string[], options?: RunOptions) {
      const { code, stdout, stderr } = await run([...args, "--json"], options);
      if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    /** Bo writes, to Ada unless told otherwise. */
    send: (args: object = {}) =>
      mail.call("send_message", {
        sender_name: "Bo",
        to: ["Ada"],
        subject: "Hi",
        body_md: "Text",
        ...args,
      }),
    inbox: async (agent_name: string, args: object = {}) =>
      (await mail.call("fetch_inbox", { agent_name, after_id: 0, include_bodies: true, ...args }))
        .result,
  };
}
