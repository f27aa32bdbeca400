import { expect, it } from "vitest";
import { sharedCheckout } from "../support/shared-checkout.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

it("refuses an edit over another's, and brings back one that a script has reverted", async () => {
  const { ada, bo, recover, contentOf } = await sharedCheckout(server);
  await ada.edit("a.ts", "Ada's work");
  expect(await bo.edit("a.ts")).toContain("Ada (working) has uncommitted changes in a.ts");

  await bo.shell("git diff | git apply -R");
  await expect
    .poll(() => ada.hook("after-tool"))
    .toContain("Your uncommitted edits of a.ts were reverted or deleted during a tool call of Bo");
  expect(await recover()).toMatch(/Ada +replaced +a\.ts/);
  await recover("a.ts");
  expect(await contentOf("a.ts")).toBe("Ada's work");
});
