import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { it, onTestFinished } from "vitest";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../../contract/sockets.ts";
import { button, card, describePage, isLive, isOn, server, shop, shows } from "../support/page.ts";

const checkout = "checkout-1";

/** Opens a session as a coding agent's hooks would, with the socket that keeps it online. */
async function openSession({ api, token }, agent_name: string, branch: string) {
  const session_id = randomUUID();
  const call = (name: string, args = {}) => api.call(name, { session_id, ...args });
  const opening = { program: "claude-code", state: "working", name_is: "chosen" };
  await call("open_session", { ...opening, agent_name, checkout, branch });
  const socket = new WebSocket(
    `${server.url.replace("http", "ws")}/v1/projects/shop/sessions/${session_id}/news`,
    [SOCKET_PROTOCOL, SOCKET_KEY_PREFIX + Buffer.from(token).toString("base64url")],
  );
  onTestFinished(() => socket.close());
  await once(socket, "open");
  const edit = (path: string) => call("check_edit", { files: [{ path, checkout, stamp: "1" }] });
  return { call, edit };
}

describePage("sessions on the overseer page", () => {
  it("shows who is there and what they edit, and gives each refusal and loop its remedy", async () => {
    const project = await shop();
    const { page } = await project.open("p/shop");
    const [agents, attention] = [card(page, "Agents"), card(page, "Needs attention")];
    await isLive(page);
    const cy = await openSession(project, "Cy", "feat/users");
    const di = await openSession(project, "Di", "feat/users");
    await cy.edit("src/users.ts");
    await di.edit("src/users.ts");
    await project.reserve("Ada", ["docs/**"]);
    // Bo has no session, and its wait runs out.
    await project.api.call("file_reservation_paths", {
      agent_name: "Bo",
      paths: ["docs/a.md"],
      wait_seconds: 1,
    });
    await di.call("update_session", { state: "idle", braked: true });

    await shows(agents, /Cy working .* feat\/users editing src\/users.ts/, "Di idle");
    await shows(
      attention,
      /Di was refused src\/users.ts, which Cy has edited and not committed.*?Write to Cy/,
      "Bo was refused docs/a.md, which Ada has reserved",
      /Mail loop Di did nothing but mail.*?Write to Di/,
    );
    await button(attention, "Release what blocks Bo").press("Enter");
    await shows(page.getByRole("dialog"), "Ada holds docs/**");
    await button(page, "Force release").press("Enter");
    await attention.getByText("docs/a.md").waitFor({ state: "detached" });
    await agents.getByRole("link", { name: /^Cy/ }).press("Enter");
    await isOn(page, "Cy");
    await shows(card(page, "Sessions"), "claude-code working", "feat/users editing src/users.ts");
    await cy.call("end_session");

    await shows(page.getByRole("main"), "offline, seen");
    await card(page, "Sessions").waitFor({ state: "detached" });
  });
});
