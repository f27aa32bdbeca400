// What the guard has passed, kept for two later checks. A client's sandbox keeps git's hooks from
// the server, so they accept the files that the session's own hook has just passed outside it. And a
// reserved file that could be committed, as its edit came before the reservation, can be pushed.
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Checkout } from "../checkout/checkout.ts";
import { userFolder } from "../system/environment.ts";
import { readIfPresent, writePrivately } from "../system/files.ts";

/** Long enough for a command that runs the tests and then commits. */
const VALID_MS = 600_000;

/** Each thing that passed, and until when that holds. */
type Receipt = [passed: string, untilMs: number][];

function pathOf({ path }: Checkout, committers: readonly string[]): string {
  return join(userFolder("state"), "checked", `${crc32(`${committers[0]}\0${path}`)}.json`);
}

export async function readPassed(checkout: Checkout, committers: readonly string[]) {
  const receipt: Receipt = JSON.parse((await readIfPresent(pathOf(checkout, committers))) ?? "[]");
  return new Map(receipt.filter(([, untilMs]) => Date.now() < untilMs));
}

export async function notePassed(
  checkout: Checkout,
  committers: readonly string[],
  items: string[],
  validMs = VALID_MS,
): Promise<void> {
  const passed = await readPassed(checkout, committers);
  for (const item of items) passed.set(item, Date.now() + validMs);
  await writePrivately(pathOf(checkout, committers), JSON.stringify([...passed] satisfies Receipt));
}
