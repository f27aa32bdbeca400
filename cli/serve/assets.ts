import { hash } from "node:crypto";
import mime from "mime/lite";
import { type Request, Response } from "miniflare";

/** Answers as Cloudflare's assets binding does, from files held in memory. */
export function serveAssets(files: ReadonlyMap<string, string>): (request: Request) => Response {
  return ({ url, headers: asked }) => {
    const path = new URL(url).pathname.slice(1) || "index.html";
    const text = files.get(path);
    if (text === undefined) return new Response(null, { status: 404 });

    const etag = `W/"${hash("sha256", text, "base64url")}"`;
    if (asked.get("if-none-match") === etag) {
      return new Response(null, { status: 304, headers: { etag } });
    }
    const headers = {
      etag,
      vary: "accept-encoding",
      "content-type": `${mime.getType(path) ?? "text/plain"}; charset=utf-8`,
      // The runtime compresses a body to match this header.
      ...(asked.get("accept-encoding")?.includes("gzip") && { "content-encoding": "gzip" }),
    };
    return new Response(text, { headers });
  };
}
