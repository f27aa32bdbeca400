import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readIfPresent } from "../../cli/system/files.ts";
import { ROOT, readWranglerToml, type WranglerConfig } from "../wrangler-config.ts";
import { ask, DeployError, wrangler } from "./wrangler.ts";

type Namespaces = WranglerConfig["kv_namespaces"];

/** Beside wrangler.toml, since the paths in it start where the file is. */
const DEPLOY_CONFIG = join(ROOT, "wrangler.deploy.json");

/** A new account has R2 switched off. The upload would find that out last, with the rest made. */
export async function checkR2(): Promise<void> {
  try {
    await wrangler(["r2", "bucket", "list"], { quiet: true });
  } catch (error) {
    if (!(error instanceof DeployError)) throw error;
    throw new DeployError(
      "Cannot use R2 on this account, so nothing was made. Switch R2 on in the Cloudflare dashboard, which asks for a payment method even on the free plan. An API token also needs the permission Workers R2 Storage: Edit. Then run npm run deploy again.",
    );
  }
}

/** The upload could make the databases, but then code would run before its tables exist. */
export async function prepareDatabases({ d1_databases }: WranglerConfig): Promise<void> {
  const existing = await ask<{ name: string }[]>(["d1", "list", "--json"]);
  for (const { binding, database_name } of d1_databases) {
    if (!existing.some(({ name }) => name === database_name)) {
      await wrangler(["d1", "create", database_name]);
    }
    await wrangler(["d1", "migrations", "apply", binding, "--remote", "--force"]);
  }
}

async function namespaceId(title: string): Promise<string | undefined> {
  const existing = await ask<{ id: string; title: string }[]>(["kv", "namespace", "list"]);
  return existing.find((namespace) => namespace.title === title)?.id;
}

/**
 * The upload could make these too, but it can't find one by name. So after a first upload that
 * failed halfway, every later one would stop at "already exists".
 */
export async function prepareNamespaces(config: WranglerConfig): Promise<Namespaces> {
  const prepared: Namespaces = [];
  for (const namespace of config.kv_namespaces) {
    // The title that wrangler itself would choose.
    const title = `${config.name}-${namespace.binding.toLowerCase().replaceAll("_", "-")}`;
    let id = namespace.id ?? (await namespaceId(title));
    if (id === undefined) {
      await wrangler(["kv", "namespace", "create", title]);
      id = await namespaceId(title);
    }
    if (id === undefined) {
      throw new DeployError(`The KV namespace ${title} is not listed yet. Run this again shortly.`);
    }
    prepared.push({ ...namespace, id });
  }
  return prepared;
}

/** Uploads the Worker, which also makes its bucket. Returns where wrangler says it is served. */
export async function upload(kv_namespaces: Namespaces, flags: string[] = []): Promise<string[]> {
  const folder = await mkdtemp(join(tmpdir(), "agent-mail-deploy-"));
  const reportPath = join(folder, "report.jsonl");
  try {
    // One account's ids stay out of the file that every checkout shares.
    await writeFile(
      DEPLOY_CONFIG,
      JSON.stringify({ ...(await readWranglerToml()), kv_namespaces }),
    );
    await wrangler(["deploy", "--config", DEPLOY_CONFIG, ...flags], {
      env: { WRANGLER_OUTPUT_FILE_PATH: reportPath },
    });
    const lines = ((await readIfPresent(reportPath)) ?? "").split("\n").filter(Boolean);
    const entries = lines.map((line): { type: string; targets?: string[] } => JSON.parse(line));
    const deployed = entries.findLast(({ type }) => type === "deploy");
    // Wrangler ends with success when the user answers no to one of its questions.
    if (!deployed) throw new DeployError("The upload was called off.");
    return deployed.targets ?? [];
  } finally {
    await rm(DEPLOY_CONFIG, { force: true });
    await rm(folder, { recursive: true });
  }
}
