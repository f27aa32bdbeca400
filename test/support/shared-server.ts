import { afterAll, beforeEach } from "vitest";
import { type LaunchOptions, startTestServer, type TestServer } from "./server.ts";

let shared: Promise<TestServer> | undefined;

/** A test that fails between `stop` and `restart` must not fail the tests after it. */
function keepRunning(server: TestServer): TestServer {
  beforeEach(async () => {
    if (!server.running) await server.restart();
  });
  return server;
}

/**
 * The server that the files of one test process share. Await it at the top of a file. Those files
 * run one after another, so a test may restart it, but will find other tests' projects and keys.
 */
export async function sharedServer(): Promise<TestServer> {
  shared ??= startTestServer();
  return keepRunning(await shared);
}

/** A new, empty server for one file. It costs a second or two, so prefer `sharedServer`. */
export async function ownServer(options?: LaunchOptions): Promise<TestServer> {
  const server = await startTestServer(options);
  afterAll(() => server.dispose());
  return keepRunning(server);
}
