import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { inflateSync } from "node:zlib";

export async function keysInBucket(project, folder = "") {
  const { objects } = await env.ARCHIVE.list({ prefix: `${project.stub().name}/${folder}` });
  return objects.map(({ key }) => key);
}

/** The bytes, and whatever is compressed inside them, as in a git pack. */
function unpacked(bytes) {
  const texts = [bytes.toString("latin1")];
  for (let at = bytes.indexOf(0x78); at !== -1; at = bytes.indexOf(0x78, at + 1)) {
    try {
      texts.push(inflateSync(bytes.subarray(at)).toString());
    } catch {
      // Not the start of a compressed entry.
    }
  }
  return texts.join("\n");
}

function tablesOf(project) {
  return runInDurableObject(project.stub(), (_, { storage: { sql } }) =>
    Object.fromEntries(
      sql
        .exec(
          "select name from sqlite_master where type = 'table' and name not like '\\_cf%' escape '\\'",
        )
        .toArray()
        .map(({ name }) => [name, sql.exec(`select * from ${name}`).toArray()]),
    ),
  );
}

/** What callers have stored: the rows of the project's object and of the directory. */
export async function contentsOf(project) {
  // A send's files are stored ahead of it. Like any upload that no message takes, they are swept.
  const { blobs, ...tables } = await tablesOf(project);
  const directory = await env.DIRECTORY.batch(
    ["projects", "aliases", "keys"].map((table) =>
      env.DIRECTORY.prepare(`select count(*) from ${table}`),
    ),
  );
  return {
    ...tables,
    blobs: blobs?.filter(({ uses }) => uses > 0),
    directory: directory.map(({ results }) => results),
  };
}

/** The names of the stores in which `word` can be found, by reading every row and object. */
export async function storesWith(project, word) {
  const object = JSON.stringify(await tablesOf(project));
  const content = await env.HISTORY.prepare("select * from message_index_content").raw();
  const rows = await env.HISTORY.prepare("select * from messages").raw();
  const terms = await env.HISTORY.prepare("select block from message_index_data").raw();
  const bucket = [];
  for (const key of await keysInBucket(project)) {
    bucket.push(unpacked(Buffer.from(await (await env.ARCHIVE.get(key)).arrayBuffer())));
  }
  const stores = {
    object,
    history:
      JSON.stringify([rows, content]) +
      terms.map(([block]) => Buffer.from(block).toString("latin1")).join(),
    bucket: bucket.join(),
  };
  return Object.keys(stores).filter((store) => stores[store].includes(word));
}
