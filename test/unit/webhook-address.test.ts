import { expect, it } from "vitest";
import { checkAddress } from "../../durable-objects/project/webhooks/address.ts";
import { formatFor, withDiscordVersion } from "../../durable-objects/project/webhooks/formats.ts";

// These are only parsed. Nothing here connects to anything.
function allowedBy(url) {
  return ["hosted", "local"].filter((server) => {
    try {
      return checkAddress(url, { isLocal: server === "local" });
    } catch (error) {
      expect(error.code).toBe("INVALID_ARGUMENT");
      expect(error.message).not.toContain("s3cret");
      return false;
    }
  });
}

it.each([
  "https://example.com/s3cret",
  "HTTPS://Example.COM.:8443/a?b=c",
  "https://user:s3cret@example.com/",
  "https://localhost.example.com/",
])("lets any server call %s", (url) => {
  expect(allowedBy(url)).toEqual(["hosted", "local"]);
});

it.each([
  "https://93.184.215.14/",
  "https://[2606:2800:21f:cb07::1]/",
  "http://localhost:3000/s3cret",
  "https://LOCALHOST./",
  "https://app.localhost/",
  "https://example.com@127.0.0.1/",
  "https://127.1/",
  "https://0x7f000001/",
  "https://2130706433/",
  "https://[::1]/",
  "https://[::ffff:127.0.0.1]/",
])("lets only a local server call %s", (url) => {
  expect(allowedBy(url)).toEqual(["local"]);
});

it.each([
  "http://example.com/s3cret",
  "example.com/s3cret",
  "ftp://example.com/",
  "file:///s3cret",
  "https://10.0.0.1/",
  "https://172.16.0.1/",
  "https://192.168.1.1/",
  "https://100.64.0.1/",
  "https://169.254.1.1/",
  "https://0.0.0.0/",
  "https://224.0.0.1/",
  "https://[::]/",
  "https://[fd00::1]/",
  "https://[fe80::1]/",
  "https://[::ffff:10.0.0.1]/",
  "https://[64:ff9b::a00:1]/",
  "https://intranet/",
  "https://printer.local/",
  "https://db.corp.internal./",
])("lets no server call %s", (url) => {
  expect(allowedBy(url)).toEqual([]);
});

it.each([
  ["https://hooks.slack.com/services/T/B/x", "slack"],
  ["https://discord.com/api/webhooks/1/x", "discord"],
  ["https://ptb.discordapp.com/api/webhooks/1/x", "discord"],
  ["https://ntfy.sh/topic", "ntfy"],
  ["https://notdiscord.com/ntfy.sh", "standard"],
])("gives %s the %s format", (url, format) => {
  expect(formatFor(new URL(url))).toBe(format);
});

it.each([
  ["https://discord.com/api/webhooks/1/x?thread_id=2", "/api/v10/webhooks/1/x"],
  ["https://discordapp.com/api/v6/webhooks/1/x/slack", "/api/v10/webhooks/1/x/slack"],
  ["https://discord.com/api/v9/webhooks/1/x", "/api/v9/webhooks/1/x"],
  ["https://example.com/api/webhooks/1/x", "/api/webhooks/1/x"],
])("calls %s at %s, where Retry-After is in seconds", (url, path) => {
  expect(withDiscordVersion(new URL(url)).pathname).toBe(path);
});
