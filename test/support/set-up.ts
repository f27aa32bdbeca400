import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { CLIENT_NAMES } from "../../cli/clients/index.ts";
import type { TestServer } from "./server.ts";
import { newWorkplace } from "./workplace.ts";

/** Every folder, file and link under `folder`, with its mode and bytes. */
export function snapshotOf(folder: string, leftOut: RegExp): Record<string, string> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return Object.fromEntries(
    names
      .filter((name) => !leftOut.test(name))
      .map((name) => {
        const [path, entry] = [join(folder, name), lstatSync(join(folder, name))];
        const content = entry.isSymbolicLink()
          ? readlinkSync(path)
          : entry.isFile() && readFileSync(path, "latin1");
        return [name, `${entry.mode} ${content}`];
      }),
  );
}

/** For one test of `init`: a user who has these files in the home folder. */
export async function newHome(server: TestServer, files: Record<string, string | Uint8Array> = {}) {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  await place.write(files, user.home);
  const read = (name: string) => readFileSync(join(user.home, name), "utf8");
  const run = (...args: string[]) => user.run(args, { cwd: repo });
  return {
    ...place,
    read,
    run,
    has: (name: string) => existsSync(join(user.home, name)),
    json: (name: string) => parse(read(name).replace(/^\uFEFF/, "")),
    initAll: (...args: string[]) => run("init", ...CLIENT_NAMES, ...args),
    snapshot: () => snapshotOf(user.home, /\.git(\/|$)|^\.local/),
  };
}
