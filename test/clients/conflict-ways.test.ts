import { expect, it, onTestFinished } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { takeEveryWayOn } from "../support/ways-on.ts";
import { Session } from "./driver/session.ts";
import { edit, read, shell } from "./driver/steps.ts";

const server = await sharedServer();

it.each(["worktrees", "machines"] as const)(
  "gets Claude Code past a conflict by every way on, between %s",
  (layout) =>
    takeEveryWayOn(server, layout, async (user, { top }) => {
      expect(await user.run(["init", "claude"], { cwd: top })).toMatchObject({ code: 0 });
      const session = await Session.start("claude", user, top, { env: { AGENT_NAME: "Bo" } });
      onTestFinished(() => session.dispose());
      return {
        shell: async (command) => (await session.prompt("Run it.", shell(command))).text,
        edit: async (path, from, to) =>
          (await session.prompt("Edit it.", read(path), edit(path, from, to))).heard
            .slice(2)
            .join("\n"),
        async wait(meanwhile) {
          const [{ text }] = await Promise.all([session.nextTurn(), meanwhile()]);
          return text;
        },
      };
    }),
);
