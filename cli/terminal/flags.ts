import { parseArgs } from "node:util";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { CliError, EXIT } from "../system/exit.ts";

export interface Flag {
  type: "string" | "boolean";
  short?: string;
  multiple?: boolean;
  default?: string;
  /** What the help calls the value, such as DIR. */
  value?: string;
  help: string;
}

export interface Usage<Flags extends Record<string, Flag> = Record<string, Flag>> {
  /** What follows `agent-mail`, starting with the command's name. */
  usage: string;
  about: string;
  flags: Flags;
  /** The fewest and the most arguments that are not flags. The default is none. */
  positionals?: readonly [min: number, max: number];
  /** A repeated flag overrides the earlier one, so that a wrapper can put defaults first. */
  lastWins?: boolean;
}

type Parsed<Flags extends Record<string, Flag>> = ReturnType<
  typeof parseArgs<{ options: Flags; allowPositionals: true }>
>;

export type ValuesOf<Flags extends Record<string, Flag>> = Parsed<Flags>["values"];

/** Reads a command's arguments. `--help` and every mistake end the command with a `CliError`. */
export function parseFlags<const Flags extends Record<string, Flag>>(
  args: string[],
  usage: Usage<Flags>,
): Parsed<Flags> {
  const options = { ...usage.flags, help: { type: "boolean", short: "h" } } as const;
  const given = parseArgs({ args, options, strict: false, tokens: true }).tokens.filter(
    (token) => token.kind === "option",
  );
  if (given.some(({ name }) => name === "help")) throw new CliError(helpOf(usage), EXIT.ok);
  const words: (string | undefined)[] = [...args];
  for (const { name, rawName, value, index } of given) {
    if (!Object.hasOwn(options, name)) {
      const near = nearNames(name, Object.keys(options)).map((known) => `--${known}`);
      throw misuse(usage, `There is no flag ${rawName}.${didYouMean(near)}`);
    }
    // An unset shell variable must not come to mean the default, or everything.
    if (value === "") throw misuse(usage, `${rawName} must not be empty.`);
    const differs = given.some((other) => other.name === name && other.value !== value);
    if (differs && !usage.flags[name]?.multiple && !usage.lastWins) {
      throw misuse(usage, `--${name} is given twice, and takes one value.`);
    }
    // A Markdown list or a diff starts with a dash, but no flag has a space in its name.
    if (args[index] === rawName && /^-[^=]*\s/.test(value ?? "")) {
      words.splice(index, 2, `--${name}=${value}`, undefined);
    }
  }

  const parsed = parseStrictly(
    words.filter((word) => word !== undefined),
    usage,
  );
  const [min, max] = usage.positionals ?? [0, 0];
  const extra = parsed.positionals[max];
  if (extra !== undefined) throw misuse(usage, `The argument '${extra}' is one too many.`);
  if (parsed.positionals.length < min) {
    throw misuse(usage, `An argument is missing: agent-mail ${usage.usage}.`);
  }
  return parsed;
}

function parseStrictly<Flags extends Record<string, Flag>>(
  args: string[],
  usage: Usage<Flags>,
): Parsed<Flags> {
  try {
    return parseArgs({ args, options: usage.flags, allowPositionals: true });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw misuse(usage, `${error.message.replaceAll("\n", " ").replace(/\.$/, "")}.`);
  }
}

export function misuse({ usage }: Usage, problem: string): CliError {
  return new CliError(`${problem} See agent-mail ${usage.split(" ")[0]} --help.`, EXIT.usage);
}

/** Two aligned columns, as help texts have. */
export function columns(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

function helpOf({ usage, about, flags }: Usage): string {
  const rows = Object.entries(flags).map(([name, flag]): [string, string] => [
    `${flag.short ? `-${flag.short},` : "   "} --${name} ${flag.value ?? ""}`.trimEnd(),
    flag.help + (flag.default === undefined ? "" : ` (default: ${flag.default})`),
  ]);
  rows.push(["-h, --help", "Show this text"]);
  return `Usage: agent-mail ${usage}\n\n${about}\n\n${columns(rows)}`;
}

/** Reads a whole number. `name` is what the user knows it as, such as --limit. */
export function wholeNumber(name: string, text: string, min = 1, max?: number): number {
  const value = Number(text);
  if (/^\d+$/.test(text) && value >= min && value <= (max ?? Number.MAX_SAFE_INTEGER)) return value;
  const range = max === undefined ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new CliError(`${name} must be a whole number ${range}, not '${text}'.`, EXIT.usage);
}

const SECONDS_IN: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };

/** Reads a time such as 90, 90s, 15m, 2h or 1d, as seconds. */
export function seconds(name: string, text: string): number {
  const [, count, unit = ""] = /^(\d{1,9})([smhd]?)$/.exec(text) ?? [];
  if (count) return Number(count) * (SECONDS_IN[unit] ?? 1);
  throw new CliError(`${name} must be a time like 90s, 15m, 2h or 1d, not '${text}'.`, EXIT.usage);
}
