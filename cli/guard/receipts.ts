// A client's sandbox keeps git's hooks from the server, but the session's own hook runs outside it,
// just before the command. That hook notes the files that it passed, and the guard accepts them.
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Checkout } from "../checkout/checkout.ts";
import { userFolder } from "../system/environment.ts";
import { readIfPresent, writePrivately } from "../system/files.ts";

/** Long enough for a command that runs the tests and then commits. */
const VALID_MS = 600_000;

/** When each file passed the check. */
type Receipt = [file: string, atMs: number][];

function pathOf({ path }: Checkout, committers: readonly string[]): string {
  return join(userFolder("state"), "checked", `${crc32(`${committers[0]}\0${path}`)}.json`);
}

async function read(path: string): Promise<Map<string, number>> {
  const receipt: Receipt = JSON.parse((await readIfPresent(path)) ?? "[]");
  return new Map(receipt.filter(([, atMs]) => Date.now() - atMs < VALID_MS));
}

export async function notePassed(
  checkout: Checkout,
  committers: readonly string[],
  files: string[],
): Promise<void> {
  const path = pathOf(checkout, committers);
  const passed = await read(path);
  for (const file of files) passed.set(file, Date.now());
  await writePrivately(path, JSON.stringify([...passed] satisfies Receipt));
}

export async function havePassed(
  checkout: Checkout,
  committers: readonly string[],
  files: string[],
): Promise<boolean> {
  const passed = await read(pathOf(checkout, committers));
  return files.every((file) => passed.has(file));
}
