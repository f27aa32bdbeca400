import { appendFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import {
  CHECKOUTS,
  FILES,
  furnishRepository,
  openBridge,
  someCheckouts,
} from "../support/layouts.ts";
import { seeded } from "../support/seed.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace, type Workplace } from "../support/workplace.ts";

const server = await sharedServer();

interface Naming {
  /** The file's path from the top, by its own name or through a link. */
  path: string;
  /** The checkout that the agent started in, one that it did not, and its starting folder. */
  top: string;
  otherTop: string;
  start: string;
}

const SPELLINGS: Record<string, (naming: Naming) => string> = {
  "from the top": ({ path }) => path,
  "from the start": ({ path, top, start }) => relative(start, join(top, path)),
  absolute: ({ path, top }) => join(top, path),
  anchored: ({ path }) => `/${path}`,
  "in another checkout": ({ path, otherTop }) => join(otherTop, path),
  "in a container": ({ path }) => `/workspaces/app/${path}`,
  "as a URL": ({ path, top }) => pathToFileURL(join(top, path)).href,
  "by its folder": ({ path, top }) => join(top, dirname(path), "**"),
  "in braces": ({ path, top }) => `${top}/{${path},other.ts}`,
};

const DECORATIONS = ["%", "%", "%", "%:10-20", "%#L3", "@%", "`%`", " % "];

const trial = fc.record({
  file: fc.constantFrom(...Object.keys(FILES)),
  holderPath: fc.nat(),
  rivalPath: fc.nat(),
  checkout: fc.nat(),
  start: fc.constantFrom(".", ".", "packages/ui", "ui/src", "docs", "vendor/lib"),
  spelling: fc.constantFrom(...Object.keys(SPELLINGS)),
  decoration: fc.constantFrom(...DECORATIONS),
  via: fc.constantFrom("bridge", "bridge", "call", "reserve"),
});

const layouts = await fc.sample(
  fc.record({ checkouts: someCheckouts, trials: fc.array(trial, { minLength: 4, maxLength: 4 }) }),
  { ...seeded(2), unbiased: true },
);

const pick = <Item>(items: Item[], n: number): Item => items[n % items.length] as Item;

/** Has Ada reserve a path, and gives what she was told if it was refused. */
async function reserve({ user }: Workplace, via: string, cwd: string, path: string) {
  const args = { agent_name: "Ada", paths: [path] };
  if (via === "bridge") {
    await using bridge = await openBridge(user, cwd);
    const { refused, text } = await bridge.call("file_reservation_paths", args);
    return refused ? text : undefined;
  }
  const words =
    via === "call"
      ? ["call", "file_reservation_paths", JSON.stringify(args)]
      : ["reserve", "--as", "Ada", "--", path];
  const { code, stderr } = await user.run(words, { cwd });
  return code === 0 ? undefined : stderr;
}

async function isEditRefused({ user }: Workplace, cwd: string, file_path: string) {
  const event = {
    session_id: crypto.randomUUID(),
    cwd,
    tool_name: "Edit",
    tool_input: { file_path },
  };
  const options = { cwd, env: { AGENT_NAME: "Bo" }, input: JSON.stringify(event) };
  const { stdout } = await user.run(["hook", "claude", "before-tool"], options);
  await user.run(["hook", "claude", "end"], options);
  return stdout.includes('"deny"') && stdout.includes("Ada");
}

/** A submodule's file is committed twice: in the submodule, and then as its pointer. */
async function isCommitRefused({ user, tryGit }: Workplace, top: string, file: string) {
  const isRefusedIn = async (cwd: string): Promise<boolean> => {
    const { code, stderr } = await tryGit(["commit", "-qam", "Rival"], { AGENT_NAME: "Bo" }, cwd);
    if (code === 0) await user.git(cwd, "reset", "--quiet", "--soft", "HEAD~");
    return code !== 0 && stderr.includes("Ada holds");
  };
  await appendFile(join(top, file), "rival\n");
  const inner = file.startsWith("vendor/lib/") ? join(top, "vendor/lib") : undefined;
  let refused = true;
  if (inner) {
    refused = await isRefusedIn(inner);
    await user.git(inner, "commit", "--no-verify", "-qam", "Rival");
  }
  refused = (await isRefusedIn(top)) && refused;
  if (inner) await user.git(inner, "reset", "--quiet", "--hard", "HEAD~");
  await user.git(top, "reset", "--quiet", "--hard");
  return refused;
}

it.each(layouts)(
  "with $checkouts, a reservation is refused with its cause or protects the file everywhere",
  async ({ checkouts, trials }) => {
    const place = await newWorkplace(server);
    const { user, repo, mail } = place;
    await furnishRepository(place);
    await user.run(["agents"], { cwd: repo });
    const tops = [repo];
    for (const kind of checkouts) tops.push(String(await CHECKOUTS[kind]?.(place)));

    for (const cwd of tops) await user.run(["guard", "install"], { cwd });

    for (const each of trials) {
      const { file, via } = each;
      const paths = [file, ...(FILES[file] ?? [])];
      const [top, otherTop] = [pick(tops, each.checkout), pick(tops, each.checkout + 1)];
      const start = join(top, each.start);
      // A typed path starts where it is typed. A shell's `..` leaves the link's target.
      const isTyped = via === "reserve" && each.spelling === "from the top";
      const naming = { path: pick(paths, each.holderPath), top, otherTop, start };
      if (each.start === "ui/src") naming.start = join(top, "packages/ui/src");
      const bare = SPELLINGS[isTyped ? "from the start" : each.spelling]?.(naming) ?? "";
      const spelled = each.decoration.replace("%", () => bare);
      const about = `seed ${seeded(2).seed}: ${via} in ${start} reserves ${JSON.stringify(spelled)} for ${file}`;

      const refusal = await reserve(place, via, start, spelled);
      if (refusal !== undefined) {
        expect.soft(refusal, about).toMatch(/Pattern .* (could start at|is outside every known)/);
        expect.soft(each.spelling, about).toMatch(/^(from the|in a container)/);
        continue;
      }
      const edits = tops.map((cwd) =>
        isEditRefused(place, cwd, join(cwd, pick(paths, each.rivalPath))),
      );
      const outcome = { edit: await Promise.all(edits), commit: [] as boolean[] };
      for (const rival of tops) outcome.commit.push(await isCommitRefused(place, rival, file));
      const always = tops.map(() => true);
      expect.soft(outcome, about).toEqual({ edit: always, commit: always });
      await mail.call("release_file_reservations", { agent_name: "Ada" });
    }

    await place.reserve("Ada", ["src/a.ts"]);
    expect(await isCommitRefused(place, pick(tops, 1), "free.ts")).toBe(false);
  },
  120_000,
);
