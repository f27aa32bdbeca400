import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { gitAgrees } from "../system/git.ts";
import type { Invocation } from "./invocations.ts";

/** The arguments of one git command. */
export interface Words extends Pick<Invocation, "folder" | "env"> {
  has(...flags: string[]): boolean;
  /** The value of the first of these options that is given. */
  value(...flags: string[]): string | undefined;
  positionals: string[];
  /** What follows `--`, if that is there. */
  paths: string[] | undefined;
}

/** For each command, its options that take a value: short letters and long names. */
const VALUED: Record<string, string> = {
  stash: "m message",
  checkout: "b B orphan",
  switch: "c C create force-create orphan",
  restore: "s source",
  clean: "e exclude",
  rebase: "onto x exec s strategy X",
  commit: "m message F file C c t author date fixup squash trailer",
  merge: "m message F file s strategy X",
  push: "o push-option repo",
};

export function gitWordsOf({ program, args, folder, env }: Invocation): Words {
  const valued = Object.hasOwn(VALUED, program) ? VALUED[program]?.split(" ") : undefined;
  const options = Object.fromEntries(
    valued?.map((name) => [name, { type: "string" as const, ...(!name[1] && { short: name }) }]) ??
      [],
  );
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const end = args.indexOf("--");
  return {
    has: (...flags) => flags.some((flag) => flag in values),
    value: (...flags) =>
      flags.map((flag) => values[flag]).find((value) => typeof value === "string"),
    positionals,
    paths: end < 0 ? undefined : args.slice(end + 1),
    folder,
    env,
  };
}

/** Whether git takes the word for a file. Of a branch `docs` and a folder `docs`, it takes the branch. */
export async function namesFile(name: string, folder: string): Promise<boolean> {
  if (!existsSync(resolve(folder, name))) return false;
  return !(await gitAgrees(folder, ["rev-parse", "--verify", "--quiet", `${name}^{commit}`]));
}
