import { expect, it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { CLIENTS } from "./driver/session.ts";
import { mcp, shell } from "./driver/steps.ts";

const server = await sharedServer();

it.each(CLIENTS)(
  "%s, with nobody to approve, runs everyday tools and no erasing one",
  async (client) => {
    const { start, mailAda, mail, reserve, user, repo } = await newCheckout(server);
    await user.run(["init", client, "--tools", "all"], { cwd: repo });
    await mailAda("Schema changed");
    const [held] = (await reserve("Bo", ["held.txt"])).granted;
    const session = await start(client, {
      env: { AGENT_NAME: "Ada" },
      headless: true,
      strict: true,
    });

    const { heard } = await session.prompt(
      "Get to work.",
      // The person's own rules allow this, and must still hold. Codex starts its servers meanwhile.
      shell("sleep 3; expr 40 + 2"),
      mcp("fetch_inbox", { unread_only: true, mark_read: true }),
      mcp("send_message", { to: ["queue:build"], subject: "Build", body_md: "Now" }),
      mcp("cancel_task", { task_id: 2 }),
      mcp("force_release_file_reservation", { file_reservation_id: held?.id }),
    );

    expect(heard[1]).toMatch(/\b42\b/);
    expect(heard[2]).toContain("Marked 1 read.");
    expect(heard[3]).toContain("Sent #2 to queue:build.");
    expect((await mail.call("get_message", { message_id: 2 })).task?.state).toBe("cancelled");
    // The server would have refused it too, and said so. The client never asked it.
    expect(heard[5]).not.toContain("RESERVATION_ACTIVE");
  },
);
