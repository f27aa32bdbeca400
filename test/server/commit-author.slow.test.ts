import { expect, it, onTestFinished } from "vitest";
import { newUser } from "../support/cli.ts";
import { newOrigin } from "../support/clones.ts";
import { working } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

it("names the session that edited and committed in one command, and not an idle neighbour", async () => {
  const origin = newOrigin({ "app.ts": "one\n" });
  const user = await newUser(server);
  onTestFinished(origin[Symbol.dispose]);
  onTestFinished(user.dispose);
  const [shared, other] = ["shared", "other"].map((name) => origin.clone(name).top);
  const [ada, bo, cy] = [
    await working({ user, repo: shared }, "Ada", { relayed: true }),
    await working({ user, repo: shared }, "Bo", { relayed: true }),
    await working({ user, repo: other }, "Cy", { relayed: true }),
  ];
  await bo.hook("stop");
  // Bo's sidecar sees the commit, and reports it, before Ada's command has ended.
  await ada.shell("sed -i s/one/two/ app.ts && git commit -qam Two && sleep 2");
  await ada.hook("stop");

  const refusal = await cy.edit("app.ts", "three\n");
  expect(refusal).toContain("Ada");
  expect(refusal).not.toMatch(/\bBo\b/);
});
