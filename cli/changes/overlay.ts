// Turns files that are not committed into what git would store for them.
import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import { entryIfReadable, stampOf } from "../checkout/disk.ts";
import { gitFields } from "../system/git.ts";
import type { Entry, Overlay, Scratch } from "./scratch.ts";

/** How much of a working tree is read at once. */
const MOST_BYTES = 32 * 1024 * 1024;

export const PLAIN = "100644";

/** Stands for content that is not read. Git takes it for binary, so it meets any other change. */
export function unread(name: string): Entry {
  return { mode: PLAIN, text: `\0${Buffer.from(name).toString("hex")}` };
}

/** Git leaves the line ends of these files alone, which `hash-object` does not know. */
async function committedWithCrlf(top: string, texts: Map<string, string>): Promise<Set<string>> {
  const paths = [...texts].filter(([, text]) => text.includes("\r\n")).map(([path]) => path);
  if (paths.length === 0) return new Set();
  const files = await gitFields(top, ["--literal-pathspecs", "ls-files", "-z", "--eol", ...paths]);
  return new Set(files.flatMap((file) => /^i\/(?:crlf|mixed) [^\t]*\t(.*)/.exec(file)?.[1] ?? []));
}

/** The working tree's files at these paths. Past the limits, and with `skips`, a file is not read. */
export async function onDisk(
  scratch: Scratch,
  top: string,
  paths: Iterable<string>,
  skips: (path: string) => boolean = () => false,
): Promise<Overlay> {
  const overlay: Overlay = new Map();
  const texts = new Map<string, string>();
  let room = MOST_BYTES;
  for (const path of paths) {
    const file = join(top, path);
    const facts = entryIfReadable(file);
    const fits = texts.size < CHANGE_LIMITS.filesWithLines && !skips(path);
    if (facts?.isSymbolicLink()) {
      overlay.set(path, { mode: "120000", text: readlinkSync(file, "latin1") });
    } else if (!facts?.isFile()) {
      overlay.set(path, undefined);
    } else if (!fits || facts.size > Math.min(room, CHANGE_LIMITS.bytesPerFile)) {
      overlay.set(path, unread(stampOf(file)));
    } else {
      room -= facts.size;
      const text = readFileSync(file, "latin1");
      texts.set(path, text);
      overlay.set(path, { mode: facts.mode & 0o100 ? "100755" : PLAIN, text });
    }
  }
  const asTheyAre = await committedWithCrlf(top, texts);
  const filtered = [...texts.keys()].filter((path) => !asTheyAre.has(path));
  const input = filtered.map((path) => `./${path}\n`).join("");
  const ids = input ? await scratch.store(top, ["--stdin-paths"], input) : [];
  for (const [at, path] of filtered.entries()) {
    overlay.set(path, { mode: overlay.get(path)?.mode ?? PLAIN, id: ids[at] ?? "" });
  }
  return overlay;
}

/** What git would store if the checkout's file at `path` had this text. */
export async function asStored(scratch: Scratch, path: string, text: string, mode = PLAIN) {
  const asItIs = await committedWithCrlf(scratch.top, new Map([[path, text]]));
  if (asItIs.size > 0) return { mode, text };
  const input = Buffer.from(text, "latin1");
  const [id = ""] = await scratch.store(scratch.top, ["--stdin", `--path=${path}`], input);
  return { mode, id };
}
