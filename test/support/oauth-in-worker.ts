import { exports } from "cloudflare:workers";
import { client, ORIGIN, root, unique } from "./api.ts";
import { oauthAt } from "./oauth.ts";

export const fetcher = (url, init) => exports.default.fetch(url, init);
export const oauth = oauthAt(ORIGIN, fetcher);

export async function connector(key, choices = {}) {
  const name = unique("app");
  const app = await oauth.app({ client_name: name });
  const tokens = await app.tokens({ key: key.token, ...choices });
  const listed = async (admin = root) =>
    (await admin.rest("list_keys", { limit: 1000 })).result.find((row) =>
      row.name.startsWith(name),
    );
  return { ...client(tokens.access_token), name, app, tokens, listed };
}
