import type { Importance } from "../../../contract/mail.ts";
import { shortened } from "../../../contract/text.ts";
import type { WebhookFormat } from "../../../contract/webhook-state.ts";
import { chatMessageOf } from "./chat.ts";
import type { Payload } from "./payload.ts";

interface Format {
  /** The service's own hosts. An address there gets this format unless it is given another. */
  hosts?: RegExp;
  /** The least time from one request to the next. */
  gapMs?: number;
  /** What to tell the person about a status. */
  advice?: Record<number, string>;
  /** `query` is added to the address, apart from parameters that it already has. */
  write(payload: Payload): { type: string; body: string; query?: Record<string, string> };
}

const DISCORD_CHARACTERS = 2000;
const DISCORD_SUPPRESS_EMBEDS = 1 << 2;
const DISCORD_SUPPRESS_NOTIFICATIONS = 1 << 12;
const NTFY_PRIORITY: Record<Importance, string> = { low: "2", normal: "3", high: "4", urgent: "5" };

function json(value: object): { type: string; body: string } {
  return { type: "application/json", body: JSON.stringify(value) };
}

function withoutMarkdown(text: string): string {
  return text.replace(/[\\*_~`|[\]#-]/g, "\\$&");
}

export const formats: Record<WebhookFormat, Format> = {
  standard: { write: json },

  slack: {
    hosts: /^hooks\.slack\.com$/,
    gapMs: 1000,
    write(payload) {
      const { heading, subject, body, link } = chatMessageOf(payload);
      const section = (text: string): object => ({
        type: "section",
        text: { type: "plain_text", text, emoji: false },
      });
      return json({
        // What a notification shows.
        text: `${heading}: ${subject}`.replaceAll("&", "&amp;"),
        mrkdwn: false,
        unfurl_links: false,
        blocks: [
          ...[`${heading}\n${subject}`, body].filter(Boolean).map(section),
          { type: "context", elements: [{ type: "mrkdwn", text: `<${link}|Open in Agent Mail>` }] },
        ],
      });
    },
  },

  discord: {
    hosts: /(^|\.)discord(app)?\.com$/,
    write(payload) {
      const { heading, subject, body, link, importance } = chatMessageOf(payload);
      const lines = [`**${withoutMarkdown(heading)}**`, withoutMarkdown(subject), `<${link}>`];
      if (body) lines.push(`>>> ${withoutMarkdown(body)}`);
      return {
        ...json({
          content: shortened(lines.join("\n"), DISCORD_CHARACTERS - 1),
          allowed_mentions: { parse: [] },
          flags:
            DISCORD_SUPPRESS_EMBEDS | (importance === "low" ? DISCORD_SUPPRESS_NOTIFICATIONS : 0),
        }),
        // Without it, Discord reports success for a message that it did not save.
        query: { wait: "true" },
      };
    },
  },

  ntfy: {
    hosts: /^ntfy\.sh$/,
    advice: {
      429: "The free quota of ntfy.sh is for each IP address, and Cloudflare's Workers share theirs. Use a paid plan's token, or another service.",
    },
    write(payload) {
      const { heading, subject, body, link, importance } = chatMessageOf(payload);
      return {
        type: "text/plain; charset=utf-8",
        body: body ? `${subject}\n\n${body}` : subject,
        // ntfy takes these as headers too, but a header can't hold every character.
        query: { title: heading, click: link, priority: NTFY_PRIORITY[importance] },
      };
    },
  },
};

export function formatFor({ hostname }: URL): WebhookFormat {
  const [name] = Object.entries(formats).find(([, { hosts }]) => hosts?.test(hostname)) ?? [];
  return (name ?? "standard") as WebhookFormat;
}

/** The addresses that Discord hands out reach its oldest API, whose `Retry-After` is in milliseconds. */
export function withDiscordVersion(url: URL): URL {
  if (formatFor(url) === "discord") {
    url.pathname = url.pathname.replace(/^\/api\/(v[1-7]\/)?webhooks\//, "/api/v10/webhooks/");
  }
  return url;
}
