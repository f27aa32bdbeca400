import { hash } from "node:crypto";

export type ObjectType = "commit" | "tree" | "blob";

/** A folder's entries: object ids by name. The name of a folder ends in `/`. */
export type Tree = Map<string, string>;

export interface Commit {
  tree: string;
  parent: string | undefined;
  author: string;
  atMs: number;
  message: string;
}

export const ID_BYTES = 20;
export const COMMITTER = "Agent Mail";

const FOLDER_MODE = "40000";
const FILE_MODE = "100644";

const ascii = new TextEncoder();

export function objectId(type: ObjectType, content: Uint8Array): string {
  const header = `${type} ${content.length}\0`;
  const object = new Uint8Array(header.length + content.length);
  ascii.encodeInto(header, object);
  object.set(content, header.length);
  return hash("sha1", object);
}

/** Names are ASCII. Git sorts a folder as if its name ended in `/`, as these do. */
export function formatTree(tree: Tree): Buffer {
  const parts = [...tree.keys()].sort().map((name) => ({
    label: name.endsWith("/") ? `${FOLDER_MODE} ${name.slice(0, -1)}\0` : `${FILE_MODE} ${name}\0`,
    id: tree.get(name) ?? "",
  }));
  const content = Buffer.alloc(parts.reduce((sum, { label }) => sum + label.length + ID_BYTES, 0));
  let at = 0;
  for (const { label, id } of parts) {
    at += content.write(label, at, "latin1");
    at += content.write(id, at, "hex");
  }
  return content;
}

export function parseTree(content: Buffer): Tree {
  const tree: Tree = new Map();
  for (let at = 0; at < content.length; ) {
    const idAt = content.indexOf(0, at) + 1;
    const [mode, name = ""] = content.toString("latin1", at, idAt - 1).split(" ");
    at = idAt + ID_BYTES;
    tree.set(mode === FOLDER_MODE ? `${name}/` : name, content.toString("hex", idAt, at));
  }
  return tree;
}

function signature(name: string, atMs: number): string {
  const safe = name.replace(/[^\w.@ -]/g, "").trim() || COMMITTER;
  const mailbox = safe.toLowerCase().replace(/[@ ]/g, "-");
  return `${safe} <${mailbox}@agent-mail.invalid> ${Math.floor(atMs / 1000)} +0000`;
}

export function formatCommit({ tree, parent, author, atMs, message }: Commit): Buffer {
  const headers = [
    `tree ${tree}`,
    ...(parent ? [`parent ${parent}`] : []),
    `author ${signature(author, atMs)}`,
    `committer ${signature(COMMITTER, atMs)}`,
  ];
  return Buffer.from(`${headers.join("\n")}\n\n${message}\n`);
}
