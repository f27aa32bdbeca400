import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";
import { More } from "./layout.tsx";
import { readMarkdown } from "./markdown-lexer.ts";

/** The lexer takes quadratic time on some texts, so what follows this much is shown as it is. */
const MOST_CHARACTERS = 20_000;
const LINK_SCHEMES = ["http:", "https:", "mailto:"];

const ENTITIES = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" }),
);

function unescaped(text: string): string {
  return text.replace(/&(\w+);/g, (whole, name: string) => ENTITIES.get(name) ?? whole);
}

function isInvisible(text: string): boolean {
  return !/[\p{L}\p{N}\p{S}]/u.test(
    unescaped(text).replace(/\p{Default_Ignorable_Code_Point}/gu, ""),
  );
}

/** A link that can't be followed from here, such as a relative one, is shown as it was written. */
function link(token: Tokens.Link | Tokens.Image, children: ComponentChildren): ComponentChildren {
  const url = URL.parse("autolink" in token && token.autolink ? token.href : unescaped(token.href));
  if (!url || !LINK_SCHEMES.includes(url.protocol)) return token.raw;
  return (
    <>
      <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer nofollow">
        {isInvisible(token.text) && token.type === "link" ? url.href : children}
      </a>
      {token.title && ` (${token.title})`}
    </>
  );
}

/** Whether the marks belong to a name, a glob or a sum, as in `__init__.py`, `a/*.ts` or `2*3*4`. */
function isCode({ type, raw }: Token, before = "", after = ""): boolean {
  if (type !== "strong" && type !== "em" && type !== "del") return false;
  const touchesText = /[\w/.]$/.test(before) || /^([\w/]|\.\w)/.test(after);
  return touchesText || /^__\w+__$|^~[^~]|^\*+\/|^\*\.|\/\*+$/.test(raw);
}

function table({ header, rows }: Tokens.Table): JSX.Element {
  const row = (cells: Tokens.TableCell[]): JSX.Element => (
    <tr>
      {cells.map((cell) =>
        h(cell.header ? "th" : "td", { style: { textAlign: cell.align } }, draw(cell.tokens)),
      )}
    </tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, which a keyboard must reach.
    <table tabIndex={0}>
      <thead>{row(header)}</thead>
      <tbody>{rows.map(row)}</tbody>
    </table>
  );
}

function drawToken(token: MarkedToken): ComponentChildren {
  const inner = "tokens" in token && token.tokens && draw(token.tokens);
  switch (token.type) {
    case "space":
      return null;
    case "text":
      return inner || unescaped(token.text);
    // A backslash is more often part of a Windows path or a regular expression than an escape.
    case "escape":
    case "def":
      return token.raw;
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      // A sender's headings stay out of the page's own outline.
      return <p class={token.depth <= 2 ? "title large" : "title"}>{inner}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner);
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <pre>
          {token.lang && <small>{token.lang}</small>}
          <code>{token.text}</code>
        </pre>
      );
    case "list":
      if (token.ordered) return <ol>{draw(token.items)}</ol>;
      // A plus may mean "added" or "for", which a bullet would hide.
      return <ul class={/^\s*\+/.test(token.raw) ? "plus" : undefined}>{draw(token.items)}</ul>;
    case "list_item":
      return (
        <li class={token.task ? "task" : undefined} value={/^\s*(\d+)/.exec(token.raw)?.[1]}>
          {inner}
        </li>
      );
    case "checkbox":
      return (
        <span
          class={token.checked ? "box done" : "box"}
          role="img"
          aria-label={token.checked ? "Done" : "To do"}
        >
          {token.checked && <Icon name="check" />}
        </span>
      );
    case "table":
      return table(token);
    case "link":
      return link(token, inner);
    case "image":
      return link(token, `[image: ${token.text || token.href}]`);
    case "html":
      return token.block ? <p class="verbatim">{token.raw}</p> : token.raw;
  }
}

function draw(tokens: Token[]): ComponentChildren {
  // Only an extension makes other tokens, and none is installed.
  return (tokens as MarkedToken[]).map((token, at) =>
    isCode(token, tokens[at - 1]?.raw, tokens[at + 1]?.raw) ? token.raw : drawToken(token),
  );
}

function drawText(text: string): ComponentChildren {
  const tokens = readMarkdown(text);
  return tokens ? draw(tokens) : <p class="verbatim">{text}</p>;
}

/** Tokens become elements directly. No string of HTML is ever made, so none can be injected. */
export function Markdown({ text }: { text: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const cut =
    text.length <= MOST_CHARACTERS
      ? text.length
      : text.lastIndexOf("\n", MOST_CHARACTERS) + 1 || MOST_CHARACTERS;
  const drawn = useMemo(() => drawText(text.slice(0, cut)), [text, cut]);
  return (
    <div class="markdown">
      {drawn}
      {whole && <p class="verbatim">{text.slice(cut)}</p>}
      {!whole && cut < text.length && (
        <More onClick={() => setWhole(true)}>Show the rest as plain text</More>
      )}
    </div>
  );
}
