import { createHash } from "node:crypto";
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import { stampOf } from "../checkout/disk.ts";
import { gitBytes } from "./git.ts";

/**
 * One content of a file. Text is kept as Latin-1, one character to a byte, because git compares
 * bytes whatever their encoding.
 */
export interface Version {
  /** The id of its blob, or empty if there is no such file. */
  id: string;
  /** Set if git's store may not have it. It gives nothing if the content has no lines to compare. */
  read?: (base: string) => string | undefined;
}

export const ABSENT: Version = { id: "" };

/** A larger file is known by its size and dates, because reading it at each change is too slow. */
const LARGEST_HASHED = 32 * 1024 * 1024;

/** Git's own test for a binary file looks this far. */
function hasLines(text: string): boolean {
  return text.length <= CHANGE_LIMITS.bytesPerFile && !text.slice(0, 8000).includes("\0");
}

export function readLatin1(file: string): string | undefined {
  try {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return readlinkSync(file, "latin1");
    if (!stats.isFile()) return undefined;
    return stats.size > LARGEST_HASHED ? `\0${stampOf(file)}` : readFileSync(file, "latin1");
  } catch {
    return undefined;
  }
}

/** Reads the versions of files from one checkout's disk and from its git store. */
export class Versions {
  readonly #top: string;
  readonly #sizes = new LRUCache<string, { id: string; size: number }>({ max: 20_000 });
  readonly #texts = new LRUCache<string, string>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: (text) => text.length + 100,
  });
  readonly #onDisk = new LRUCache<string, { stamp: string; version: Version }>({ max: 10_000 });
  #algorithm: Promise<string> | undefined;

  constructor(top: string) {
    this.#top = top;
  }

  /** The blobs that the store has, among names such as an id or `commit:path`. */
  async find(names: string[]): Promise<Map<string, { id: string; size: number }>> {
    const unknown = [...new Set(names)].filter((name) => name && !this.#sizes.has(name));
    const lines = await this.#forEach(["cat-file", "--batch-check"], unknown);
    for (const [at, name] of unknown.entries()) {
      const [, id, size] = /^(\w+) blob (\d+)$/.exec(lines[at] ?? "") ?? [];
      for (const key of id ? [name, id] : [])
        this.#sizes.set(key, { id: id ?? "", size: Number(size) });
    }
    return new Map(names.flatMap((name) => this.#entry(name)));
  }

  #entry(name: string): [string, { id: string; size: number }][] {
    const blob = this.#sizes.get(name);
    return blob ? [[name, blob]] : [];
  }

  /** The text of each of these blobs that the store has, and that has lines to compare. */
  async texts(ids: string[]): Promise<Map<string, string>> {
    const texts = new Map<string, string>();
    const unread: string[] = [];
    for (const [id, { size }] of await this.find(ids)) {
      const text = this.#texts.get(id);
      if (text !== undefined) texts.set(id, text);
      else if (size <= CHANGE_LIMITS.bytesPerFile) unread.push(id);
    }
    if (unread.length > 0) {
      const input = `${unread.join("\n")}\n`;
      const bytes = await gitBytes(this.#top, ["cat-file", "--batch"], { input });
      // Each blob is a line "id blob size", the content, and a line break.
      for (let at = 0; bytes && at < bytes.length; ) {
        const start = bytes.indexOf("\n", at) + 1;
        const [id = "", , size] = bytes.toString("latin1", at, start).split(" ");
        at = size === undefined ? start : start + Number(size) + 1;
        if (size === undefined) continue;
        texts.set(id, bytes.toString("latin1", start, at - 1));
        this.#texts.set(id, texts.get(id));
      }
    }
    return new Map([...texts].filter(([, text]) => hasLines(text)));
  }

  /** What the working tree has at these paths. A file is read again only if it has been written. */
  async onDisk(paths: string[]): Promise<Map<string, Version>> {
    const versions = new Map<string, Version>();
    const fresh: { path: string; stamp: string; id: string; crlf: boolean }[] = [];
    for (const path of paths) {
      const stamp = stampOf(join(this.#top, path));
      const known = this.#onDisk.get(path);
      const text = known?.stamp === stamp ? undefined : readLatin1(join(this.#top, path));
      if (text === undefined) versions.set(path, known?.stamp === stamp ? known.version : ABSENT);
      else {
        const id = await this.#idOf(text);
        // The agent's next edit may be on the disk by the time that this version's lines are read.
        if (hasLines(text)) this.#texts.set(id, text);
        fresh.push({ path, stamp, id, crlf: mayConvert(text) });
      }
    }
    const crlf = fresh.filter(({ crlf }) => crlf).map(({ path }) => `./${path}`);
    const converted = await this.#forEach(["hash-object", "--stdin-paths"], crlf);
    for (const { path, stamp, id, crlf } of fresh) {
      const stored = (crlf && converted.shift()) || id;
      const version = versionOf(
        stored,
        id,
        () => this.#texts.get(id) ?? readLatin1(join(this.#top, path)),
      );
      this.#onDisk.set(path, { stamp, version });
      versions.set(path, version);
    }
    return versions;
  }

  /** The version that git would store if the file at `path` had this text. */
  async of(path: string, text: string | undefined): Promise<Version> {
    if (text === undefined) return ABSENT;
    const id = await this.#idOf(text);
    const args = ["hash-object", "--stdin", `--path=${path}`];
    const input = Buffer.from(text, "latin1");
    const stored = mayConvert(text) && (await gitBytes(this.#top, args, { input }));
    return versionOf(stored ? stored.toString().trim() : id, id, () => text);
  }

  async #idOf(text: string): Promise<string> {
    this.#algorithm ??= gitBytes(this.#top, ["rev-parse", "--show-object-format"]).then((name) =>
      name?.includes("sha256") ? "sha256" : "sha1",
    );
    const hash = createHash(await this.#algorithm);
    return hash.update(`blob ${text.length}\0`).update(text, "latin1").digest("hex");
  }

  /** Runs a command that answers each line of its input with a line. */
  async #forEach(args: string[], lines: string[]): Promise<string[]> {
    if (lines.length === 0) return [];
    const answer = await gitBytes(this.#top, args, { input: `${lines.join("\n")}\n` });
    return answer?.toString().split("\n") ?? [];
  }
}

/** Only git knows whether it stores these line ends as they are. */
function mayConvert(text: string): boolean {
  return text.includes("\r\n") && hasLines(text);
}

function versionOf(storedId: string, rawId: string, load: () => string | undefined): Version {
  return {
    id: storedId,
    read(base) {
      const text = load();
      if (text === undefined || !hasLines(text)) return undefined;
      // Git leaves the line ends of a file alone if it was committed with CRLF.
      return storedId === rawId || base.includes("\r\n") ? text : text.replaceAll("\r\n", "\n");
    },
  };
}
