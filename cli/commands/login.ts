import { rm } from "node:fs/promises";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { clientFor } from "../connection/client.ts";
import {
  isToken,
  loadSettings,
  readSaved,
  serverUrl,
  settingsPath,
  writeSaved,
} from "../connection/settings.ts";
import { variable } from "../system/environment.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { readText } from "../terminal/input.ts";
import { print, warn } from "../terminal/print.ts";

const USAGE = {
  usage: "login [URL] [--as NAME]",
  about:
    "Checks a server's key and saves both. It asks for the key, or takes it from a pipe or AGENT_MAIL_TOKEN.",
  positionals: [0, 1],
  flags: {
    as: {
      type: "string",
      value: "NAME",
      help: "Saves the agent to act as; alone, it changes nothing else",
    },
    forget: { type: "boolean", help: "Deletes the saved settings" },
  },
} as const;

/** A key is never a flag, since the shell's history and `ps` would show it. */
async function askForKey(url: string): Promise<string> {
  if (!process.stdin.isTTY) return readText("-");
  process.stderr.write(`Key for ${url} (not shown): `);
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: process.stdin, output, terminal: true });
  try {
    return await prompt.question("");
  } catch (error) {
    const isInterrupt = error instanceof Error && error.name === "AbortError";
    throw isInterrupt ? new CliError("Nothing was saved.") : error;
  } finally {
    prompt.close();
    process.stderr.write("\n");
  }
}

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [address],
  } = parseFlags(args, USAGE);
  const path = settingsPath("settings");
  if (values.forget) {
    await rm(path, { force: true });
    print(`Deleted ${path}.`);
    return;
  }
  const saved = readSaved(path);
  const agent = values.as ?? saved.agent;
  if (address === undefined) {
    if (!values.as) throw misuse(USAGE, "Give the server's address.");
    await writeSaved(path, { ...saved, agent });
    print(`You act as ${agent} unless --as or AGENT_NAME says otherwise.`);
    return;
  }

  const url = serverUrl(address, "The server");
  const token = (await askForKey(url)).trim() || loadSettings(url).token;
  if (!isToken(token)) throw new CliError("A key is one line of ASCII with no spaces.", EXIT.usage);
  const { role, workspace } = await clientFor({ url, token }).call("health_check", {});
  await writeSaved(path, { url, token, agent });
  print(
    `Logged in to ${url} with the ${role} role in the workspace ${workspace}. Saved in ${path}.`,
  );
  for (const [name, value] of Object.entries({ AGENT_MAIL_URL: url, AGENT_MAIL_TOKEN: token })) {
    if ((variable(name) ?? value) !== value) warn(`${name} overrides this until you unset it.`);
  }
}
