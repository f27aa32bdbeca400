import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startServer } from "../cli/serve/server.ts";
import { signInLink } from "../cli/serve/welcome.ts";
import { CliError } from "../cli/system/exit.ts";
import { toldToStop } from "../cli/system/signals.ts";
import { DemoAgents } from "./demo-agents.ts";

const USAGE = `Usage: npm run demo -- [--port 0] [--speed 1]

  --port PORT     The port to serve on; 0 picks a free one (default: 0)
  --speed FACTOR  How many times faster the agents work (default: 1)`;

function readFlags(): { port: number; speed: number } {
  try {
    const { values } = parseArgs({
      options: { port: { type: "string", default: "0" }, speed: { type: "string", default: "1" } },
    });
    const [port, speed] = [Number(values.port), Number(values.speed)];
    if (/^\d+$/.test(values.port) && port <= 65535 && speed > 0) return { port, speed };
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  throw new CliError(USAGE);
}

async function demo(dataDir: string): Promise<void> {
  const { port, speed } = readFlags();
  const server = await startServer({ host: "127.0.0.1", port, dataDir });
  const stopping = new AbortController();
  toldToStop().then(() => stopping.abort());
  try {
    const address = { url: server.url, token: server.agentKey, project: "storefront" };
    const agents = new DemoAgents(address, speed, stopping.signal);
    await agents.join();
    console.log(`Three scripted agents are at work. Watch them, or write to them:
  ${signInLink(server)}

Nothing is kept. Press Ctrl-C to stop.`);
    await Promise.all([agents.work(), agents.answerOverseer()]);
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  } finally {
    stopping.abort();
    await server.stop();
  }
}

const dataDir = await mkdtemp(join(tmpdir(), "agent-mail-demo-"));
try {
  await demo(dataDir);
} catch (error) {
  console.error(error instanceof CliError ? error.message : error);
  process.exitCode = 1;
} finally {
  await rm(dataDir, { recursive: true, force: true });
}
if (process.connected) process.disconnect();
