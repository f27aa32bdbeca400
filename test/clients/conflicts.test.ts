import { join } from "node:path";
import { expect, it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { CLIENTS } from "./driver/session.ts";
import { edit, read, write } from "./driver/steps.ts";

const server = await sharedServer();

const APP = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

it.each(CLIENTS)("stops %s once at lines that another clone has changed", async (client) => {
  const files = { "app.txt": APP, "whole.txt": APP };
  const { start, contentOf, user, repo, remote, write: put } = await newCheckout(server, files);
  const other = join(user.home, "other");
  await user.git(user.home, "clone", "--quiet", repo, other);
  await user.git(other, "remote", "set-url", "origin", remote);
  const changed = APP.replace("two", "2");
  await put({ "app.txt": changed, "whole.txt": changed }, other);
  await user.run(["conflicts", "--as", "Bo"], { cwd: other });
  const session = await start(client, { env: { AGENT_NAME: "Ada" } });

  const { heard } = await session.prompt(
    "Get to work.",
    edit("app.txt", "six", "6"),
    edit("app.txt", "two", "II"),
    async () => {
      expect(await contentOf("app.txt")).toBe(APP.replace("six", "6"));
      return edit("app.txt", "two", "II");
    },
    read("whole.txt"),
    write("whole.txt", APP.replace("one", "I")),
  );

  expect(heard[1]).not.toContain("Agent Mail");
  expect(heard[2]).toContain("app.txt conflicts at line 2 with a change by Bo");
  expect(heard[3]).not.toContain("Agent Mail");
  expect(heard[5]).toContain("whole.txt conflicts at lines 1-2 with a change by Bo");
  expect(await contentOf("app.txt")).toBe(APP.replace("six", "6").replace("two", "II"));
  expect(await contentOf("whole.txt")).toBe(APP);
});
