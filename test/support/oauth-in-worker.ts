import { exports } from "cloudflare:workers";
import { client, ORIGIN, root, unique } from "./api.ts";
import { oauthAt } from "./oauth.ts";

export const fetcher = (url, init) => exports.default.fetch(url, init);
/** Each address may register 60 apps an hour, and test files share the Worker that counts them. */
export const oauth = oauthAt(ORIGIN, (url, init) =>
  fetcher(url, { ...init, headers: { "cf-connecting-ip": unique("address"), ...init.headers } }),
);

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
