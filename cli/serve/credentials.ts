import { randomBytes } from "node:crypto";
import { chmod } from "node:fs/promises";
import { isToken } from "../connection/settings.ts";
import { CliError } from "../system/exit.ts";
import { readIfPresent, replaceFile } from "../system/files.ts";
import type { Runtime } from "./runtime.ts";

const OWNER_ONLY = 0o600;

export function newRootToken(): string {
  return randomBytes(32).toString("hex");
}

export async function ensureRootToken(path: string): Promise<string> {
  const kept = await readSecret(path);
  if (!kept) return writeSecret(path, newRootToken());
  if (isToken(kept)) return kept;
  throw new CliError(
    `${path} must hold one token of ASCII characters, with no spaces. Correct it, or delete it to get a new one.`,
  );
}

/** Returns the kept key if the server still accepts it, or else makes one. */
export async function ensureKey(
  path: string,
  runtime: Runtime,
  rootToken: string,
  wanted: { name: string; role: "write" | "admin" },
): Promise<string> {
  const kept = await readSecret(path);
  if (kept && isToken(kept) && (await isAccepted(runtime, kept))) return kept;

  const response = await runtime.fetch("http://localhost/v1/keys", {
    method: "POST",
    headers: { Authorization: `Bearer ${rootToken}`, "Content-Type": "application/json" },
    body: JSON.stringify(wanted),
  });
  const body = await response.text();
  if (!response.ok) {
    throw new CliError(`Could not make the key ${wanted.name}: ${response.status} ${body}`);
  }
  const { token }: { token: string } = JSON.parse(body);
  return writeSecret(path, token);
}

async function isAccepted(runtime: Runtime, key: string): Promise<boolean> {
  const response = await runtime.fetch("http://localhost/v1/health", {
    headers: { Authorization: `Bearer ${key}` },
  });
  await response.body?.cancel();
  // No other failure is the key's fault, and agents have this key in their settings.
  return response.status !== 401;
}

/** An editor may have saved the file again, with a BOM, a line ending or a wider mode. */
async function readSecret(path: string): Promise<string | undefined> {
  const text = await readIfPresent(path);
  if (text !== undefined) await chmod(path, OWNER_ONLY);
  return text?.trim();
}

async function writeSecret(path: string, secret: string): Promise<string> {
  await replaceFile(path, `${secret}\n`, OWNER_ONLY);
  return secret;
}
