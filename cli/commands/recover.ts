import { chmodSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { count } from "../../contract/brief.ts";
import { findCheckout } from "../checkout/checkout.ts";
import { destinationOf, entryAt, entryOf, isInside } from "../checkout/disk.ts";
import {
  Copies,
  type Copy,
  forgetCopies,
  idOf,
  pruneCopies,
  readVersion,
} from "../recovery/copies.ts";
import { type Loss, lossesIn } from "../recovery/losses.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { logged } from "../system/log.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "recover [PATH...]",
  about: `Lists the uncommitted work that this clone has lost in the last 7 days. With a file, or a
folder of them, it puts the newest lost version back, and first keeps a copy of what is there.`,
  positionals: [0, Infinity],
  flags: {
    all: { type: "boolean", help: "Lists every version, and not only each file's newest" },
    id: { type: "string", multiple: true, value: "ID", help: "Puts back the version with this id" },
    forget: { type: "boolean", help: "Deletes all copies, of every repository" },
    json: { type: "boolean", help: "Prints JSON" },
  },
} as const;

const MOST_LISTED = 50;

type Located = Pick<Copy, "top" | "path">;

const fileOf = ({ top, path }: Located): string => join(top, path);
const shown = (copy: Located): string => relative(process.cwd(), fileOf(copy));

/** Each file's newest loss. A file that has been put back has none, so a second run changes nothing. */
function newestOf(losses: Loss[], copies: Copies): Loss[] {
  const accidents = losses.filter(({ fate }) => fate !== "edited");
  return [...Map.groupBy(accidents, fileOf).values()]
    .flatMap((versions) => versions.slice(0, 1))
    .filter(({ top, path, seenAtMs }) => {
      const now = readVersion(top, path);
      return seenAtMs > ((now && copies.read(idOf(now))?.restoredAtMs) ?? 0);
    });
}

function list(losses: Loss[], { json, all }: { json?: boolean; all?: boolean }): void {
  const rows = losses.map((loss) => ({
    id: loss.id,
    path: shown(loss),
    fate: loss.fate,
    by: loss.by ?? null,
    seen_ts: new Date(loss.seenAtMs).toISOString(),
  }));
  show(json, { versions: rows }, () => {
    if (rows.length === 0) return "No lost work has been kept for this clone.";
    const listed = all ? rows : rows.slice(0, MOST_LISTED);
    const rest = rows.length > listed.length ? `\nand ${rows.length - listed.length} more` : "";
    return `${table(listed, {
      ID: ({ id }) => id,
      "LAST SEEN": ({ seen_ts }) => when(seen_ts),
      "WRITTEN BY": ({ by }) => by ?? "unknown",
      SINCE: ({ fate }) => fate,
      FILE: ({ path }) => path,
    })}${rest}
To put one back: agent-mail recover FILE, or agent-mail recover --id ID${all ? "" : ". --all lists older versions too."}`;
  });
}

/** Throws if putting the copy back would lose something, or write somewhere else. */
function requireRoom(copy: Located): void {
  const file = fileOf(copy);
  if (entryOf(file) !== file) throw new CliError(`A folder above ${shown(copy)} is now a link.`);
  if (entryAt(file) && !readVersion(copy.top, copy.path)) {
    throw new CliError(`${shown(copy)} is now a folder, or too large to keep. Move it away first.`);
  }
}

/** Gives the id under which it kept what the file held. */
function putBack({ id, seenAtMs: _, by, over, ...version }: Copy, copies: Copies) {
  const now = readVersion(version.top, version.path);
  const kept = now && idOf(now) !== id ? copies.keep(now) : null;
  copies.keep(version, { by, over, restoredAtMs: Date.now() });
  const file = fileOf(version);
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  if (version.isLink) symlinkSync(version.bytes, file);
  else writeFileSync(file, version.bytes, { mode: version.mode });
  if (!version.isLink) chmodSync(file, version.mode);
  return { path: shown(version), id, kept };
}

function missing(what: string): never {
  const text = `No lost version ${what} is kept. agent-mail recover --all lists those that are.`;
  throw new CliError(text, EXIT.notFound);
}

function lossesAt(name: string, losses: Loss[]): Loss[] {
  const path = entryOf(resolve(name));
  // Another worktree may lie inside this folder, and is no part of it.
  const isBelow = (loss: Loss): boolean => isInside(loss.top, path) && isInside(path, fileOf(loss));
  const found = losses.filter(isBelow);
  return found.length > 0 ? found : missing(`of ${name}`);
}

export async function run(args: string[]): Promise<undefined> {
  const { values, positionals: names } = parseFlags(args, USAGE);
  const { id: ids = [], all, forget, json } = values;
  if ([names.length > 0, ids.length > 0, all, forget].filter(Boolean).length > 1) {
    throw misuse(USAGE, "Give only one of: paths, --id, --all or --forget.");
  }
  if (names.includes("")) throw misuse(USAGE, "A path is empty.");
  if (forget) {
    forgetCopies();
    return void show(json, {}, () => "Deleted all copies.");
  }
  const { path: top, gitDir } = await findCheckout();
  if (!gitDir) throw new CliError(`${top} is not in a git checkout.`);
  await pruneCopies().catch(logged("Deleting old copies"));
  const copies = new Copies(destinationOf(top));
  const losses = ids.length > 0 ? [] : await lossesIn(copies);
  const newest = newestOf(losses, copies);
  if (names.length + ids.length === 0) return void list(all ? losses : newest, values);

  const named = names.flatMap((name) => lossesAt(name, newest).map(({ id }) => id));
  const chosen = [...new Set([...ids, ...named])].map(
    (id) => copies.read(id) ?? missing(`with the id ${id}`),
  );
  chosen.forEach(requireRoom);
  const restored = chosen.map((copy) => putBack(copy, copies));
  show(json, { restored }, () =>
    [
      `Put back ${count(restored.length, "file")}.`,
      ...restored
        .slice(0, MOST_LISTED)
        .map(({ path, kept }) =>
          safeLine(`  ${path}${kept ? ` (what it held is kept as ${kept})` : ""}`),
        ),
    ].join("\n"),
  );
}
