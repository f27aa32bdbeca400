import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { COMMAND_PATH } from "../../scripts/build-command.ts";
import { launch, serving } from "../support/server.ts";

const MB = 1024 * 1024;
/** Runs a command with a disk of 24 MB, which only it can see, at the folder given first. */
const ON_SMALL_DISK = ["-Urm", "sh", "-c", 'mount -t tmpfs -o size=24m disk "$0" && exec "$@"'];
const canMount = spawnSync("unshare", [...ON_SMALL_DISK, tmpdir(), "true"]).status === 0;

it.runIf(canMount)(
  "refuses uploads while the disk is full, and takes them after",
  async () => {
    const disk = await mkdtemp(join(tmpdir(), "disk-"));
    const launched = await launch(["--port", "0", "--data", join(disk, "data")], {
      command: ["unshare", ...ON_SMALL_DISK, disk, process.execPath, COMMAND_PATH, "serve"],
    });
    onTestFinished(async () => {
      launched.child.kill();
      await launched.ended;
      await rm(disk, { recursive: true });
    });
    const { url, agentKey: token } = await serving(launched);
    const mail = new AgentMail({ url, token, project: "full", retries: 0 });
    await mail.call("macro_start_session", { agent_name: "Ada", program: "test", model: "none" });
    const filler = join(`/proc/${launched.child.pid}/root`, disk, "filler");
    await writeFile(filler, Buffer.alloc(20 * MB));
    const upload = (body: Uint8Array<ArrayBuffer>) =>
      fetch(`${url}/v1/projects/full/attachments`, {
        method: "POST",
        headers: { authorization: `Bearer ${token}` },
        body,
      }).then(({ status }) => status);
    // The second is large enough to go in parts.
    const files = [randomBytes(4.5 * MB), randomBytes(6 * MB)];

    expect(await Promise.all(files.map(upload))).toEqual([503, 503]);
    await rm(filler);
    for (const file of files) expect(await upload(file)).toBe(200);
  },
  90_000,
);
