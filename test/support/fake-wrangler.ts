// Stands in for wrangler, with a Cloudflare account that is one JSON file.
import { readFileSync, writeFileSync } from "node:fs";

export interface Account {
  /** What an upload reports as the Worker's addresses. */
  targets: string[];
  /** A command that starts with this fails. */
  failing?: string;
  calls: string[];
  databases: string[];
  migrated: string[];
  namespaces: { id: string; title: string }[];
  worker?: { namespaceIds: string[]; secrets: Record<string, string> };
}

const path = String(process.env.FAKE_ACCOUNT);
const account: Account = JSON.parse(readFileSync(path, "utf8"));
// The checkout's path may hold spaces.
const command = process.argv.slice(2).join(" ").replaceAll(process.cwd(), ".");
account.calls.push(command);
process.on("exit", () => writeFileSync(path, JSON.stringify(account)));

function refuse(message: string): never {
  console.error(message);
  process.exit(1);
}

function print(value: unknown): void {
  console.log(`A notice that wrangler may print first.\n${JSON.stringify(value, null, 2)}`);
}

function secrets(): Record<string, string> {
  return account.worker?.secrets ?? refuse("Worker not found.");
}

const COMMANDS: Record<string, (argument: string) => void> = {
  "whoami --json": () => print({ loggedIn: true }),
  "r2 bucket list": () => console.log("Listing buckets..."),
  "d1 list --json": () => print(account.databases.map((name) => ({ name }))),
  "d1 create (\\S+)"(name) {
    if (account.databases.includes(name)) refuse("The database already exists.");
    account.databases.push(name);
  },
  "d1 migrations apply (\\w+) --remote --force"(binding) {
    const name = `agent-mail-${binding.toLowerCase()}`;
    if (!account.databases.includes(name)) refuse("Couldn't find a D1 DB.");
    if (!account.migrated.includes(name)) account.migrated.push(name);
  },
  "kv namespace list": () => print(account.namespaces),
  "kv namespace create (\\S+)"(title) {
    if (account.namespaces.some((other) => other.title === title)) refuse("It already exists.");
    account.namespaces.push({ id: `id-of-${title}`, title });
  },
  "deploy --config (\\S+)"(file) {
    const { d1_databases, kv_namespaces } = JSON.parse(readFileSync(file, "utf8"));
    if (account.migrated.length < d1_databases.length) refuse("The code came before its tables.");
    account.worker = {
      secrets: {},
      ...account.worker,
      namespaceIds: kv_namespaces.map(({ id }: { id: string }) => id),
    };
    const report = [{ type: "wrangler-session" }, { type: "deploy", targets: account.targets }];
    const lines = report.map((entry) => `${JSON.stringify(entry)}\n`);
    writeFileSync(String(process.env.WRANGLER_OUTPUT_FILE_PATH), lines.join(""));
  },
  "secret list --format json": () => print(Object.keys(secrets()).map((name) => ({ name }))),
  "secret put (\\w+)"(name) {
    secrets()[name] = readFileSync(0, "utf8");
  },
};

if (account.failing && command.startsWith(account.failing)) refuse("The API is down.");
const [pattern, run] =
  Object.entries(COMMANDS).find(([known]) => new RegExp(`^${known}$`).test(command)) ??
  refuse(`Unknown command: ${command}`);
run(new RegExp(pattern).exec(command)?.[1] ?? "");
