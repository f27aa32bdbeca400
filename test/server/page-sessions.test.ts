import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../../contract/sockets.ts";
import { routesChanged } from "../../scripts/demo-changes.ts";
import {
  button,
  card,
  describePage,
  isLive,
  isOn,
  server,
  shop,
  shows,
  untilQuiet,
  visit,
} from "../support/page.ts";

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
    await project.send("Thanks", { to: ["Di"] });
    await di.call("update_session", { state: "idle", braked: true });

    await shows(agents, /Cy working .* feat\/users in src\/ editing src\/users.ts/, "Di idle");
    await shows(
      attention,
      /Di (waits for|was refused) src\/users.ts: Cy has not committed it · \d+s so far Write to Cy/,
      "Bo was refused docs/a.md: Ada has reserved docs/**",
      /Mail loop Di did nothing but mail with Ada.*?Write to Di Write to Ada/,
    );
    await shows(card(page, "The team"), "2 blocked");
    await visit(page, "p/shop/reservations?path=src%2Fusers.ts");
    await shows(card(page, "Who holds src/users.ts"), "Cy has not committed src/users.ts");
    await shows(card(page, "Who blocks whom"), /Di .* src\/users.ts: Cy/, "Bo was refused");
    await page.goBack();
    await shows(card(page, "Reservation map"), "Blocks Bo");
    await button(attention, "Release docs/** from Ada for Bo").press("Enter");
    await shows(page.getByRole("dialog"), "Ada holds docs/**");
    await button(page, "Force release").press("Enter");
    await attention.getByText("docs/a.md").waitFor({ state: "detached" });
    await agents.getByRole("link", { name: /^Cy/ }).press("Enter");
    await isOn(page, "Cy");
    await shows(
      card(page, "Sessions"),
      "claude-code working",
      "feat/users in src/ editing src/users.ts",
    );
    await cy.call("end_session");

    await shows(page.getByRole("main"), "offline, seen");
    await card(page, "Sessions").waitFor({ state: "detached" });
  });

  it("is told of conflicts and landings, and asks for nothing but its key check", async () => {
    const project = await shop();
    const { open, api } = project;
    await openSession(project, "Cy", "try/Cy");
    const di = await openSession(project, "Di", "main");
    const { page, requests } = await open("projects");
    await page.clock.install();
    await page.goto(`${server.url}/?again#/p/shop`);
    const attention = card(page, "Needs attention");
    await isLive(page);
    await untilQuiet(requests);
    requests.length = 0;
    await page.clock.fastForward("10:00");
    await untilQuiet(requests);
    expect(requests.map(({ url }) => new URL(url).pathname)).toEqual(["/v1/health"]);
    await di.call("update_session", { state: "idle" });
    await shows(card(page, "Agents"), "Di idle");

    for (const [agent, rival] of [["Ada"], ["Bo", "Ada"], ["Cy", "Ada"]]) {
      await api.call("report_changes", routesChanged(agent, `try/${agent}`, rival));
    }
    await shows(
      attention,
      /Conflict .*src\/routes.ts/,
      "Write to Ada",
      "Write to Bo",
      "Write to Cy",
    );
    const [{ conflicts }] = (await api.call("list_conflicts", {})).result;
    const cys = conflicts.flatMap(({ between }) => between).find(({ agent }) => agent === "Cy");
    await di.call("wait_for_change", { checkout: cys.checkout, path: "src/routes.ts" });
    await shows(attention, "Di waits for src/routes.ts: Cy has unmerged work on try/Cy");
    await button(attention, "Dismiss a branch").click();
    await page.getByLabel("Branch, or a pattern").fill("try/*");
    await button(page, "Dismiss").press("Enter");
    await shows(attention, "All clear");
    expect((await api.call("list_dismissed_branches", {})).result).toMatchObject([
      { branch: "try/*" },
    ]);
    await visit(page, "p/shop/reservations");
    await button(page, "Undo dismissing try/*").press("Enter");
    await shows(card(page, "Heading for a merge conflict"), "src/routes.ts");
    await page.getByRole("link", { name: "Overview" }).click();

    const queue = { queue: "clone-001", target: "main", waiting: [{ agent: "Bo", branch: "b" }] };
    await api.call("report_landing", { ...queue, checking: [{ agent: "Ada", branch: "a" }] });
    await shows(card(page, "Landing"), "Onto main Checking a Ada Waiting b Bo");
    await shows(card(page, "The team"), "2 to land");
    const last = {
      branch: "a",
      outcome: "target fails",
      causes: [],
      finished_ts: new Date().toISOString(),
    };
    await api.call("report_landing", { ...queue, checking: [], last });
    await shows(attention, "The check fails by itself on main");
  });
});
