import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked, type Token, type Tokens } from "marked";
import { ROOT } from "../../scripts/wrangler-config.ts";

/** The manual's pages, as paths from the top of the repository. */
export const PAGES = globSync(["README.md", "docs/*.md", "examples/README.md"], {
  cwd: ROOT,
}).sort();

/** Every token of one type in a page, in order, however deeply it is nested. */
export function tokensIn<Kind extends Token>(page: string, type: Kind["type"]): Kind[] {
  const found: Kind[] = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => {
    if (token.type === type) found.push(token as Kind);
  });
  return found;
}

/** A page's fenced blocks, apart from diagrams. */
export function samplesIn(page: string): Tokens.Code[] {
  return tokensIn<Tokens.Code>(page, "code").filter(({ lang }) => lang !== "mermaid");
}

/** The anchors that GitHub gives to a page's headings. */
export function anchorsIn(page: string): string[] {
  return tokensIn<Tokens.Heading>(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}
