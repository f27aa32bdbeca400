import { expect, it } from "vitest";
import { findTarget } from "../../cli/checkout/target.ts";
import { newOrigin } from "../support/clones.ts";

it("finds the target in git's setting, the repository's file or the remote's default", async () => {
  using origin = newOrigin({ "a.txt": "a\n" });
  const ada = origin.clone("ada");
  const main = { name: "main", remote: "origin", ref: "refs/remotes/origin/main" };
  ada.commit({ ".agent-mail.toml": 'target = "develop"\n' });
  expect(await findTarget(ada.top)).toEqual(main);

  ada.git("push");
  expect(await findTarget(ada.top)).toMatchObject({ ref: "refs/remotes/origin/develop" });
  ada.git("config", "agent-mail.base", "origin/main");
  expect(await findTarget(ada.top)).toEqual(main);
  ada.git("config", "agent-mail.base", "main");
  ada.git("remote", "remove", "origin");
  expect(await findTarget(ada.top)).toEqual({ name: "main", ref: "refs/heads/main" });
});

it("takes a release branch for the target of a hotfix that grew out of it", async () => {
  using origin = newOrigin({ "a.txt": "a\n" });
  const ada = origin.clone("ada");
  ada.git("switch", "-c", "hotfix");
  ada.commit({ "a.txt": "1.0\n" });
  ada.git("push", "origin", "HEAD:release-notes");
  expect(await findTarget(ada.top)).toMatchObject({ name: "main" });

  ada.git("push", "origin", "HEAD:release/1.0");
  ada.commit({ "a.txt": "1.0.1\n" });
  expect(await findTarget(ada.top)).toMatchObject({ name: "release/1.0" });
  ada.git("switch", "main");
  expect(await findTarget(ada.top)).toMatchObject({ name: "main" });
});
