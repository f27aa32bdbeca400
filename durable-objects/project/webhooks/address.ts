import ipaddr from "ipaddr.js";
import { MailError } from "../../../contract/errors.ts";

/** Names that only mean something inside a network. A name with no dot is one too. */
const INNER_NAME = /^[^.]*$|\.(local|localdomain|internal|lan|home\.arpa)$/;

function placeOf({ hostname }: URL): "public" | "public IP" | "loopback" | "private" {
  // URL has already turned every spelling of an IP address, such as 0x7f.1, into the usual one.
  const host = hostname.replace(/^\[|\]$|\.+$/g, "");
  if (ipaddr.isValid(host)) {
    const range = ipaddr.process(host).range();
    if (range === "unicast") return "public IP";
    return range === "loopback" ? range : "private";
  }
  if (/(^|\.)localhost$/.test(host)) return "loopback";
  return INNER_NAME.test(host) ? "private" : "public";
}

/** The error never repeats the address, which may be a secret. */
export function parseHttpUrl(field: string, text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new MailError("INVALID_ARGUMENT", `${field} must be a whole address, such as https://…`);
}

/**
 * Refuses an address that this server may not call. A public name that resolves to a private
 * address is stopped later, by the runtime, when it connects.
 */
export function checkAddress(text: string, { isLocal }: { isLocal: boolean }): URL {
  const url = parseHttpUrl("url", text);
  const place = placeOf(url);
  if (place === "public IP" && !isLocal) {
    const message = "url must have a host name. Cloudflare can't call a bare IP address.";
    throw new MailError("INVALID_ARGUMENT", message);
  }
  if (place === "loopback" ? isLocal : place !== "private" && url.protocol === "https:") return url;
  throw new MailError(
    "INVALID_ARGUMENT",
    isLocal
      ? "url must be a public HTTPS address, or one on the server's own machine, such as http://localhost:3000."
      : "url must be a public HTTPS address. A hosted server can't call a private network or your machine.",
  );
}
