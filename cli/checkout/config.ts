import { git } from "../system/old-git.ts";

export interface Config {
  /** The addresses that git fetches from, origin's first, with no credentials in them. */
  remotes: string[];
  /** The `agent-mail.*` settings, by the rest of their names in lower case. */
  settings: Map<string, string>;
}

const WANTED = "^(remote\\..*\\.url|url\\..*\\.insteadof|agent-mail\\..*)$";

/** Reads it all with one git process, because every commit waits for this. */
export async function readConfig(folder: string, env?: NodeJS.ProcessEnv): Promise<Config> {
  const { stdout } = await git(["config", "-z", "--get-regexp", WANTED], folder, env);
  const urls = new Map<string, string>();
  const rewrites: { from: string; to: string }[] = [];
  const settings = new Map<string, string>();
  for (const entry of stdout.split("\0")) {
    const [, section, name = "", value = ""] = /^([^.]+)\.(.*?)\n(.*)$/s.exec(entry) ?? [];
    const subject = name.slice(0, name.lastIndexOf("."));
    if (section === "agent-mail") settings.set(name, value);
    else if (section === "url") rewrites.push({ from: value, to: subject });
    else if (value && !urls.has(subject)) urls.set(subject, value);
  }
  // Git applies the longest `insteadOf` that fits.
  rewrites.sort((a, b) => b.from.length - a.from.length);
  // Copies of one template have that remote in common, and are not one repository for it.
  const isTemplate = (name: string): boolean => /template|starter|boilerplate|skeleton/i.test(name);
  const names = [...urls.keys()].sort().filter((name) => !isTemplate(name) || urls.size === 1);
  const remotes = [...new Set(["origin", ...names])].flatMap((name) => {
    const url = urls.get(name);
    if (url === undefined) return [];
    const rewrite = rewrites.find(({ from }) => url.startsWith(from));
    const address = rewrite ? rewrite.to + url.slice(rewrite.from.length) : url;
    return address.replace(/^(https?:\/\/)[^/]*@/i, "$1");
  });
  return { remotes, settings };
}
