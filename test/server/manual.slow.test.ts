import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { PAGES, samplesIn } from "../manual/markdown.ts";
import { pages } from "../manual/pages.ts";
import { newReader, type Reader } from "../manual/reader.ts";

/** Lines that take too long here, by how they start, with the file under test/ that covers them. */
const COVERED_ELSEWHERE = {
  "npm start": "server/npm-start.slow.test.ts",
  "npm install --global": "server/package.slow.test.ts",
  "npm run demo": "server/page-demo.slow.test.ts",
  "AGENT_MAIL_QUEUES=review,fix claude": "server/session-queues.test.ts",
  '[vars]\nAGENT_MAIL_HISTORY = "HISTORY_2"': "worker/second-history.test.ts",
  // The project's own tools can't run inside its tests, so these name the file that they start.
  "npm test": "../vitest.config.ts",
  "VITE_SEED=7 VITE_EFFORT=20 npx vitest run": "support/seed.ts",
  "npm run bench": "bench/run.ts",
  "node test/stored-data/make.ts": "stored-data/make.ts",
};

const AGENTS = `for name in Ada Bo; do
  agent-mail agents register $name; agent-mail agents register $name --project demo
done`;

function isCovered(text: string): boolean {
  return Object.keys(COVERED_ELSEWHERE).some((start) => text.startsWith(start));
}

/** Spaces and line breaks are the page's own, and `…` stands for anything. */
function expectPrinted(printed: string, sample: string): void {
  const squeeze = (text: string) => text.replace(/\s/g, "");
  let rest = squeeze(printed);
  for (const part of squeeze(sample).split("…")) {
    if (!rest.includes(part)) expect.soft(printed).toBe(sample);
    rest = rest.slice(rest.indexOf(part) + part.length);
  }
}

function runShell(reader: Reader, sample: string): Promise<string> {
  const lines = sample.split("\n").filter((line) => !isCovered(line));
  const script = lines.join("\n");
  expect(script, "This needs an entry in test/manual/pages.ts").not.toMatch(/^(\w+=\S+ )*np[mx] /m);
  return reader.sh(script);
}

it("names tests that exist for the samples that it leaves out", () => {
  const files = Object.values(COVERED_ELSEWHERE);

  expect(files.filter((file) => !existsSync(join(ROOT, "test", file)))).toEqual([]);
});

it.each(PAGES.filter((page) => samplesIn(page).length > 0))("%s runs as written", async (page) => {
  const { fromNothing, before, samples = {} } = pages[page] ?? {};
  const reader = await newReader();
  if (fromNothing) Object.assign(reader.user.env, { AGENT_MAIL_URL: "", AGENT_MAIL_TOKEN: "" });
  else await reader.sh(AGENTS);
  await before?.(reader);

  const unused = new Set(Object.keys(samples));
  let printed = "";
  for (const { lang, text } of samplesIn(page)) {
    const isOutput = lang === "text" || lang === "json";
    const [words, run] = Object.entries(samples).find(([words]) => text.includes(words)) ?? [];
    unused.delete(words);
    if (run) printed = await run(reader, text);
    else if (lang === "sh") printed = await runShell(reader, text);
    else if (!isOutput && !isCovered(text)) expect.fail(`No test runs this sample:\n${text}`);
    if (isOutput) expectPrinted(printed, reader.filledIn(text));
  }
  expect([...unused], "Entries in test/manual/pages.ts that fit no sample").toEqual([]);
});
