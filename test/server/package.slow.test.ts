import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { newUser, type User } from "../support/cli.ts";
import { PATIENTLY } from "../support/team.ts";

const exec = promisify(execFile);
const INSTALL_MS = 600_000;

const PROGRAM = `import { AgentMail, AgentMailError } from "agent-mail";

export async function subjects(url: string, token: string): Promise<string[]> {
  const mail = new AgentMail({ url, token, project: "demo" });
  // @ts-expect-error The types must catch a missing argument.
  const refusal = await mail.call("fetch_inbox", {}).catch((error) => error);
  if (!(refusal instanceof AgentMailError)) throw new Error("The call was not refused.");
  const { result } = await mail.call("fetch_inbox", { agent_name: "Bo" });
  return result.map((message) => message.subject);
}
`;

let user: User;
let source: string;

/** Runs as the developer, whose settings say where the registry and npm's cache are. */
function npm(cwd: string, ...args: string[]) {
  const own = Object.entries(process.env).filter(
    ([name]) => !/^npm_(command|config_(local_)?prefix)/.test(name),
  );
  return exec("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], {
    cwd,
    env: Object.fromEntries(own),
  });
}

// A copy, because packing rebuilds dist/ while other tests are using it.
beforeAll(async () => {
  user = await newUser();
  source = await user.repository("source");
  const { stdout } = await exec(
    "git",
    ["ls-files", "-z", "--cached", "--others", "--exclude-standard"],
    { cwd: ROOT },
  );
  for (const path of stdout.split("\0")) {
    if (path && existsSync(join(ROOT, path))) await cp(join(ROOT, path), join(source, path));
  }
  await user.git(source, "add", ".");
  await user.git(source, "commit", "--quiet", "--message", "Copy");
});
afterAll(() => user.dispose());

async function packed(): Promise<string> {
  await symlink(join(ROOT, "node_modules"), join(source, "node_modules"));
  const { stdout } = await npm(source, "pack", "--silent", "--pack-destination", user.home);
  await rm(join(source, "node_modules"));
  return join(user.home, stdout.trim());
}

it.each([
  ["tarball", packed],
  ["git-url", async () => `git+file://${source}`],
])(
  "installed from a %s, serves, carries mail and types a program",
  async (name, specifier) => {
    const cwd = join(user.home, name);
    await mkdir(cwd);
    await writeFile(join(cwd, "package.json"), '{"type":"module"}');
    await npm(cwd, "install", await specifier());
    expect(existsSync(join(cwd, "node_modules/wrangler"))).toBe(false);

    const HOME = join(cwd, "home");
    const options = {
      cwd,
      env: { HOME, PATH: join(cwd, "node_modules/.bin") + delimiter + user.env.PATH },
    };
    const server = user.start("agent-mail", ["serve", "--port", "0"], options);
    await expect.poll(() => server.output.stdout, PATIENTLY).toContain("Ctrl-C");
    expect(server.output.stderr).toBe("");
    const [, url, token] =
      /AGENT_MAIL_URL=(\S+) AGENT_MAIL_TOKEN=(\S+)/.exec(server.output.stdout) ?? [];

    // No login and no variables: the commands find the server on this machine.
    for (const command of [
      "agents register Bo",
      "send --as Ada -t Bo -s Hello -m Hi",
      "reserve a.ts --as Bo",
      "search Hello",
    ]) {
      expect(await user.run([...command.split(" "), "--project", "demo"], options)).toMatchObject({
        code: 0,
      });
    }
    expect(await (await fetch(`${url}/`)).text()).toContain("<html");

    await writeFile(join(cwd, "program.ts"), PROGRAM);
    const check = ["--noEmit", "--strict", "--module", "nodenext", "program.ts"];
    expect(
      await user.start(join(ROOT, "node_modules/.bin/tsc"), check, options).ended,
    ).toMatchObject({ code: 0, stdout: "" });
    const script = `import("./program.ts").then((m) => m.subjects("${url}", "${token}")).then(console.log)`;
    expect((await user.start("node", ["-e", script], options).ended).stdout).toBe("[ 'Hello' ]\n");

    server.child.kill();
    expect((await server.ended).code).toBe(0);
    expect(existsSync(join(HOME, ".local/share/agent-mail/root-token"))).toBe(true);
  },
  INSTALL_MS,
);

it(
  "installs globally from a git URL, and serves",
  async () => {
    const prefix = join(user.home, "global");
    await npm(user.home, "install", "--global", "--prefix", prefix, `git+file://${source}`);

    const server = user.start(join(prefix, "bin/agent-mail"), ["serve", "--port", "0"]);
    await expect.poll(() => server.output.stdout, PATIENTLY).toContain("Ctrl-C");
    server.child.kill();
    expect((await server.ended).code).toBe(0);
  },
  INSTALL_MS,
);
