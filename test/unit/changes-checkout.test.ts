import { cpSync, renameSync } from "node:fs";
import { expect, it } from "vitest";
import { countedPaths } from "../../cli/checkout/counted.ts";
import { checkoutId } from "../../cli/checkout/id.ts";
import { newOrigin } from "../support/clones.ts";

it("gives a checkout an id that survives a move, and that no clone, worktree or copy has", () => {
  using origin = newOrigin({ "a.txt": "a\n" });
  const [ada, bo] = [origin.clone("ada"), origin.clone("bo")];
  const id = checkoutId(ada.top);
  const tree = `${ada.top}-tree`;
  ada.git("worktree", "add", tree);
  const others = [checkoutId(bo.top), checkoutId(tree)];
  for (const top of [ada.top, tree]) {
    cpSync(top, `${top}-copy`, { recursive: true, preserveTimestamps: true });
    others.push(checkoutId(`${top}-copy`));
  }
  renameSync(ada.top, `${ada.top}-moved`);

  expect(checkoutId(`${ada.top}-moved`)).toBe(id);
  expect(new Set([id, ...others]).size).toBe(5);
});

it("counts neither ignored, lock nor generated files, nor those with a merge driver", async () => {
  using origin = newOrigin({
    ".gitattributes": "gen/** linguist-generated\nNEWS merge=union\n*.png binary\n",
    "tracked.log": "",
  });
  const ada = origin.clone("ada");
  ada.write({ ".gitignore": "*.log\n" });
  const left = ["new.log", "web/yarn.lock", "gen/api.ts", "NEWS"];
  const paths = ["src/é b.ts", ":x", "a.png", "tracked.log", ...left];

  expect([...(await countedPaths(ada.top, paths))]).toEqual(paths.slice(0, 4));
  ada.write({ "src/.gitignore": "*.ts\n" });
  expect((await countedPaths(ada.top, ["src/é b.ts"])).size).toBe(0);
});
