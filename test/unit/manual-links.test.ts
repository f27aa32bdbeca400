import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Tokens } from "marked";
import { expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { anchorsIn, PAGES, tokensIn } from "../manual/markdown.ts";

/** Where a page's links and pictures lead within the repository, as `path` or `path#anchor`. */
function targetsIn(page: string): string[] {
  return [...tokensIn<Tokens.Link>(page, "link"), ...tokensIn<Tokens.Image>(page, "image")]
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => (href.startsWith("#") ? page + href : join(dirname(page), href)));
}

function isBroken(target: string): boolean {
  const [path = "", anchor] = target.split("#");
  if (!existsSync(join(ROOT, path))) return true;
  return anchor !== undefined && !anchorsIn(path).includes(anchor);
}

it.each([...PAGES, "CHANGELOG.md"])("every link in %s leads somewhere", (page) => {
  expect(targetsIn(page).filter(isBroken)).toEqual([]);
});

it("the README links to every page", () => {
  const linked = ["README.md", ...targetsIn("README.md")];

  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
});

it("every page that the product's source names exists", () => {
  const search = ["grep", "-ohE", "docs/[a-z-]+\\.md(#[a-z-]+)?", "--", ":!test", ":!*.md"];
  const named = execFileSync("git", search, { cwd: ROOT, encoding: "utf8" }).trim().split("\n");

  expect(named.filter(isBroken)).toEqual([]);
});
