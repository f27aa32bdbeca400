import { statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type Invocation, UNKNOWN } from "./shell.ts";

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

/** The files that the common programs for changing a file are given. */
function argumentsWritten({ program, args, folder }: Invocation): string[] {
  const named = args.filter((arg) => !arg.startsWith("-") && arg !== UNKNOWN);
  const files = named.filter((name) => kindOf(resolve(folder, name)) === "file");
  if (program === "tee") return named;
  if (program === "rm" || program === "truncate") return files;
  if (program === "sed" || program === "perl") {
    return args.some((arg) => /^(-[Ernpsz0]*i|--in-place)/.test(arg)) ? files : [];
  }
  const target = args.at(-1);
  if ((program !== "cp" && program !== "mv") || !target || target !== named.at(-1)) return [];
  const sources = files.filter((name) => name !== target);
  const isFolder = kindOf(resolve(folder, target)) === "folder";
  const made = sources.map((name) => (isFolder ? join(target, basename(name)) : target));
  return program === "mv" ? [...sources, ...made] : made;
}

/**
 * The files that a shell line plainly writes, as in `> file` or `sed -i`. A model that is refused
 * an edit tool often tries these next. What other programs change is found afterwards.
 */
export function filesWrittenBy(invocations: readonly Invocation[]): string[] {
  return invocations.flatMap((invocation) =>
    [...invocation.outputs, ...argumentsWritten(invocation)]
      .filter((name) => name !== UNKNOWN && !name.startsWith("/dev/"))
      .map((name) => resolve(invocation.folder, name)),
  );
}
