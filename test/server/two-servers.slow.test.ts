import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { newUser } from "../support/cli.ts";
import { PATIENTLY } from "../support/team.ts";

it("goes back to the server that still runs, when a later one stops or is killed", async () => {
  const user = await newUser();
  onTestFinished(() => user.dispose());
  async function serve(name: string) {
    const server = user.start("agent-mail", [
      "serve",
      "--port",
      "0",
      "--data",
      join(user.home, name),
    ]);
    await expect.poll(() => server.output.stdout, PATIENTLY).toContain("Ctrl-C");
    return { ...server, port: Number(/AGENT_MAIL_URL=\S+:(\d+)/.exec(server.output.stdout)?.[1]) };
  }
  const portInUse = async () =>
    JSON.parse((await user.run(["call", "health_check"])).stdout).http_port;
  const first = await serve("first");

  for (const signal of ["SIGINT", "SIGKILL"] as const) {
    const second = await serve(signal);
    expect(await portInUse()).toBe(second.port);
    second.child.kill(signal);
    await second.ended;
    expect(await portInUse()).toBe(first.port);
  }
}, 60_000);
