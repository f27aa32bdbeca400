import { type GitOptions, gitFields, gitLines } from "../system/git.ts";

/** The repository's `agent-mail.*` settings, by the rest of their names in lower case. */
export async function settingsIn(folder: string, options?: GitOptions) {
  const args = ["config", "-z", "--get-regexp", "^agent-mail\\."];
  const entries = await gitFields(folder, args, { ...options, allow: [1] });
  return new Map(
    entries.map((entry): [string, string] => {
      const [name = "", ...lines] = entry.slice("agent-mail.".length).split("\n");
      return [name, lines.join("\n")];
    }),
  );
}

/** The addresses that git fetches from, origin's first, with no credentials in them. */
export async function remotesIn(folder: string, options?: GitOptions): Promise<string[]> {
  const urls = new Map<string, string>();
  // Git has applied `insteadOf` to what this prints.
  for (const line of await gitLines(folder, ["remote", "--verbose"], options)) {
    const [, name, url] = /^(.*?)\t(.+) \(fetch\)/.exec(line) ?? [];
    if (name && url) urls.set(name, url.replace(/^(https?:\/\/)[^/]*@/i, "$1"));
  }
  // Copies of one template have that remote in common, and are not one repository for it.
  const isTemplate = (name: string): boolean => /template|starter|boilerplate|skeleton/i.test(name);
  const names = [...urls.keys()].sort().filter((name) => !isTemplate(name) || urls.size === 1);
  return [...new Set(["origin", ...names])].flatMap((name) => urls.get(name) ?? []);
}
