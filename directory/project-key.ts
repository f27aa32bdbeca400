import { createHash } from "node:crypto";
import { posix } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { MailError, quoted } from "../contract/errors.ts";

export interface ProjectKey {
  kind: "path" | "remote" | "name";
  /** The spelling to show. It holds no credentials. */
  text: string;
  /** Equal for all spellings of one key. */
  canonical: string;
}

const WINDOWS_PATH = /^([a-z]:([\\/]|$)|\\\\)/i;
const URL_REMOTE = /^[a-z][a-z0-9+.-]*:\/\//i;
/** `git@host:owner/repo`, which git tells from a path by a colon before any slash. */
const SCP_REMOTE = /^([^/]*@)?([^\s@:/]+):(\S+)$/;
const BARE_REMOTE = /^([^/]*@)?([\w-]+(?:\.[\w-]+)+\/\S+)$/;

function isPath(key: string): boolean {
  return key.startsWith("/") || WINDOWS_PATH.test(key);
}

/** The kind of key that has this canonical form. */
export function kindOf(canonical: string): ProjectKey["kind"] {
  if (isPath(canonical)) return "path";
  return canonical.includes("/") ? "remote" : "name";
}

export function parseProjectKey(input: string): ProjectKey {
  const key = input.normalize("NFC");
  if (isPath(key)) return parsePath(key);
  if (URL_REMOTE.test(key)) return parseUrl(key);
  // First, or the user of `user:password@host/repo` would be read as the host.
  const bare = BARE_REMOTE.exec(key);
  if (bare) return parseUrl(`https://${bare[1] ? "git@" : ""}${bare[2]}`);
  const scp = SCP_REMOTE.exec(key);
  if (scp && /[@/]|\.git$/.test(key))
    return parseUrl(`ssh://${scp[1] ? "git@" : ""}${scp[2]}/${scp[3]}`);
  if (/[\\/]|^(~|\.+$)/.test(key)) {
    // Not echoed: a mistyped remote may hold a password.
    throw invalid("The project key is a relative path, which means nothing to the server.");
  }
  return { kind: "name", text: key, canonical: key.toLowerCase() };
}

/** A repository cloned from a folder has that folder as its remote. */
export function parseRemote(input: string): ProjectKey {
  const key = parseProjectKey(input);
  if (key.kind !== "name") return key;
  throw new MailError(
    "INVALID_ARGUMENT",
    `git_remote ${quoted(key.text)} is not a remote's address. Pass what 'git remote get-url origin' prints.`,
  );
}

function parsePath(key: string): ProjectKey {
  const windows = WINDOWS_PATH.test(key);
  const slashed = windows ? key.replaceAll("\\", "/").replace(/^\/\/\?\/(?=.:)/, "") : key;
  const [, drive = "", rest = ""] = /^([a-z]:|\/(?=\/[^/]))?(.*)$/is.exec(slashed) ?? [];
  const text = drive + (posix.normalize(`/${rest}`).replace(/\/$/, "") || "/");
  return { kind: "path", text, canonical: drive ? text.toLowerCase() : text };
}

function parseUrl(key: string): ProjectKey {
  const url = URL.parse(key);
  if (url?.protocol === "file:") return parsePath(unescaped(url.pathname).replace(/^\/(?=.:)/, ""));
  const path = unescaped(url?.pathname ?? "").replace(/^\/+|(\.git)?\/*$/gi, "");
  if (!url?.hostname || !path) throw invalid("The git remote names no host and repository.");
  // A slash in a password ends the host early, and would put the rest in the project's name.
  if (!url.username && url.pathname.includes("@"))
    throw invalid("The git remote's credentials can't be told from its path. Leave them out.");
  // The port is left out, because a host serves SSH and HTTPS on different ones.
  const text = HOST_SPELLINGS.reduce(
    (remote, [spelling, usual]) => remote.replace(spelling, usual),
    `${url.hostname}/${path}`.toLowerCase(),
  );
  return { kind: "remote", text: spellRemote(text), canonical: text };
}

/** A canonical remote as `parseRemote` takes it. A host without a dot would read as a relative path. */
export function spellRemote(canonical: string): string {
  return isPath(canonical) || BARE_REMOTE.test(canonical) ? canonical : `ssh://${canonical}`;
}

/** Hosts whose SSH address differs from their HTTPS one by more than the scheme. */
const HOST_SPELLINGS: readonly [RegExp, string][] = [
  [/^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)\//, "$1/"],
  [/^ssh\.dev\.azure\.com\/v3\/([^/]+\/[^/]+)\//, "dev.azure.com/$1/_git/"],
];

function invalid(problem: string): MailError {
  return new MailError(
    "INVALID_ARGUMENT",
    `${problem} Use an absolute path, a git remote or a plain name.`,
  );
}

export function slugOf({ kind, text, canonical }: ProjectKey): string {
  const words = (kind === "remote" ? canonical : text).toLowerCase().match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 480) ?? "project";
}

/** The slug for a key whose plain slug belongs to another project. */
export function suffixedSlugOf(key: ProjectKey, salt = ""): string {
  const hash = createHash("sha256")
    .update(key.canonical + salt)
    .digest("hex");
  return `${slugOf(key)}-${hash.slice(0, 8)}`;
}
