import { describe, expect, it } from "vitest";
import { advanceSeconds, ids, projectWith, range, refused, stopClock } from "../support/api.ts";

const CONFLICT = "FILE_RESERVATION_CONFLICT";
const secondsUntil = (timestamp) => (Date.parse(timestamp) - Date.now()) / 1000;
const holders = ({ conflicts }) =>
  conflicts.flatMap(({ holders }) => holders.map(({ agent }) => agent));

describe("reserving", () => {
  it("gives a path to exactly one of 50 agents that ask at once", async () => {
    const project = await projectWith();
    const agents = await Promise.all(range(50).map((index) => project.join(`agent${index}`)));
    const results = await Promise.all(agents.map((agent) => agent.reserve(["src/app.ts"])));

    const winners = agents.filter((_, index) => results[index].granted.length > 0);
    expect(winners).toHaveLength(1);
    expect(results.flatMap(holders)).toEqual(Array(49).fill(winners[0].name));
  });

  it("grants none of the paths if one conflicts, and names holder, reason and expiry", async () => {
    const { ada, bo, cy } = await projectWith("ada", "bo", "cy");
    const [held] = (await ada.reserve(["src/**"], { reason: "refactor" })).granted;

    expect(await bo.reserve(["src/a.ts", "b.ts"])).toEqual({
      granted: [],
      conflicts: [{ path: "src/a.ts", holders: [{ ...held, agent: "ada", reason: "refactor" }] }],
      code: CONFLICT,
    });
    expect((await cy.reserve(["b.ts"])).granted).toHaveLength(1);
  });

  it("reports a conflict as 409 over REST, and as a plain result over MCP", async () => {
    const { ada, bo, shared, slug } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts"]);
    const body = JSON.stringify({ agent_name: "bo", paths: ["a.ts"] });
    const response = await shared.http(`/v1/projects/${slug}/reservations`, {
      method: "POST",
      body,
    });

    expect(response.status).toBe(409);
    expect(await bo.tool("file_reservation_paths", { paths: ["a.ts"] })).toMatchObject({
      isError: false,
      structuredContent: { code: CONFLICT },
    });
  });

  it("stores nothing when one path is bad", async () => {
    const { ada, call } = await projectWith("ada");

    for (const bad of ["", "!a.ts", "../b.ts", "/home/me/other/c.ts"]) {
      await refused(ada.reserve(["ok.ts", bad]), "INVALID_ARGUMENT");
    }
    await refused(ada.reserve([]), "INVALID_ARGUMENT", "paths cannot be empty");
    expect((await call("list_file_reservations")).result).toEqual([]);
  });

  it("always grants a shared request, and lists only exclusive holders against it", async () => {
    const { ada, bo, cy } = await projectWith("ada", "bo", "cy");
    await ada.reserve(["src/**"]);
    await bo.reserve(["src/a.ts", "docs/**"], { exclusive: false });
    const shared = await cy.reserve(["src/a.ts", "docs/a.md"], { exclusive: false });

    expect(shared.granted).toHaveLength(2);
    expect(shared.code).toBeUndefined();
    expect(holders(shared)).toEqual(["ada"]);
    expect(holders(await ada.reserve(["docs/a.md"]))).toEqual(["bo", "cy"]);
  });

  it("extends what an agent asks for again, even with a shared holder since", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    stopClock();
    const [first] = (await ada.reserve(["src/a.ts"], { ttl_seconds: 60, reason: "why" })).granted;
    await bo.reserve(["src/**"], { exclusive: false });
    const { granted } = await ada.reserve(["./SRC/a.ts", "src\\a.ts"], { ttl_seconds: 600 });
    const [shorter] = (await ada.reserve(["src/a.ts"], { ttl_seconds: 1 })).granted;

    expect(granted).toMatchObject([{ id: first.id, reason: "why" }]);
    expect(secondsUntil(shorter.expires_ts)).toBe(600);
  });

  it("checks an upgrade to exclusive afresh", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts"], { exclusive: false });
    await bo.reserve(["a.ts"], { exclusive: false });
    expect((await ada.reserve(["a.ts"])).code).toBe(CONFLICT);

    await bo.release();
    await ada.reserve(["a.ts"]);
    expect((await call("list_file_reservations")).result).toMatchObject([
      { id: 3, exclusive: true },
    ]);
  });

  it("only looks when asked to check, and can read paths as files", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    await ada.reserve(["src/a.ts"]);
    const check = (agent, args) => agent.call("check_file_reservations", args);

    expect(holders(await check(bo, { paths: ["src/*.ts", "free.ts"] }))).toEqual(["ada"]);
    expect(
      holders(await check(bo, { paths: ["src/*.ts", "!odd", "src/a.ts"], literal: true })),
    ).toEqual(["ada"]);
    expect(holders(await check(ada, { paths: ["src/a.ts"] }))).toEqual([]);
    expect((await call("list_file_reservations")).result).toHaveLength(1);
  });

  it("cuts a long list of holders short, and says so", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.reserve(range(50).map((index) => `src/${index}.ts`));
    const [conflict] = (await bo.reserve(["**"])).conflicts;

    expect([conflict.holders.length, conflict.more_holders]).toEqual([20, true]);
  });
});

describe("expiry", () => {
  it("honours the TTL of a quiet holder", async () => {
    const { ada, bo, runAlarm } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts"], { ttl_seconds: 3 * 3600 });
    advanceSeconds(50 * 60);
    await runAlarm();

    expect((await bo.reserve(["a.ts"])).code).toBe(CONFLICT);
  });

  it("goes by the clock when the alarm is late, and ids keep rising", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    stopClock();
    await ada.reserve(["a.ts"], { ttl_seconds: 60 });
    advanceSeconds(59.999);
    expect((await bo.reserve(["a.ts"])).code).toBe(CONFLICT);
    advanceSeconds(0.001);

    expect(ids((await bo.reserve(["a.ts"])).granted)).toEqual([2]);
  });

  it.each([0, -1, 7 * 24 * 3600 + 1])("refuses a TTL of %i", async (ttl_seconds) => {
    const { ada } = await projectWith("ada");

    await refused(ada.reserve(["a.ts"], { ttl_seconds }), "INVALID_ARGUMENT", "ttl_seconds");
  });
});

describe("releasing and renewing", () => {
  it("says what it could not do, and why", async () => {
    const { BlueLake, bo, as } = await projectWith("BlueLake", "bo");
    const [old] = (await BlueLake.reserve(["old.ts"], { ttl_seconds: 1 })).granted;
    const [mine] = (await BlueLake.reserve(["mine.ts"])).granted;
    const [theirs] = (await bo.reserve(["theirs.ts"])).granted;
    advanceSeconds(2);

    expect(
      await as("bluelake").release({ paths: ["./mine.ts", "old.ts", "theirs.ts", "no.ts"] }),
    ).toMatchObject({
      released: 1,
      skipped: [
        { path: "old.ts", reason: "expired" },
        { path: "theirs.ts", reason: "not yours" },
        { path: "no.ts", reason: "not found" },
      ],
    });
    const file_reservation_ids = [old.id, mine.id, theirs.id, 99];
    const renewal = await BlueLake.call("renew_file_reservations", { file_reservation_ids });
    expect(renewal.renewed).toBe(0);
    expect(renewal.skipped.map(({ reason }) => reason)).toEqual([
      "expired",
      "already released",
      "not yours",
      "not found",
    ]);
  });

  it.each([{ paths: [] }, { paths: "[]" }, { paths: "" }, { file_reservation_ids: [] }])(
    "never reads %j as everything",
    async (selection) => {
      const { ada } = await projectWith("ada");
      await ada.reserve(["a.ts", "b.ts"]);

      await refused(ada.release(selection), "INVALID_ARGUMENT");
      expect((await ada.release()).released).toBe(2);
    },
  );

  it("takes only what both paths and ids name", async () => {
    const { ada } = await projectWith("ada");
    await ada.reserve(["a.ts", "b.ts", "c.ts"]);
    const result = await ada.release({ paths: ["a.ts", "b.ts"], file_reservation_ids: [2, 3] });

    expect(result.released).toBe(1);
    expect(ids(result.skipped).sort()).toEqual([1, 3]);
  });

  it("adds to the expiry, up to a week from now", async () => {
    const { ada } = await projectWith("ada");
    stopClock();
    await ada.reserve(["a.ts"], { ttl_seconds: 60 });
    const renew = async (extend_seconds) => {
      const { file_reservations } = await ada.call("renew_file_reservations", { extend_seconds });
      return secondsUntil(file_reservations[0].new_expires_ts);
    };

    expect(await renew(100)).toBe(160);
    expect(await renew(7 * 24 * 3600)).toBe(7 * 24 * 3600);
  });

  it("lists live reservations, or all, a page at a time", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts", "b.ts", "c.ts"]);
    await bo.reserve(["d.ts"]);
    await ada.release({ paths: ["a.ts"] });
    const list = (args) => call("list_file_reservations", args);
    const first = await list({ limit: 2 });

    expect(ids(first.result)).toEqual([2, 3]);
    expect(ids((await list(first.next)).result)).toEqual([4]);
    expect(ids((await list({ holder: "ada", active_only: false })).result)).toEqual([1, 2, 3]);
  });
});

describe("transferring", () => {
  it("hands over under a new id, and tells the new holder", async () => {
    const { ada, bo, cy } = await projectWith("ada", "bo", "cy");
    const [before] = (await ada.reserve(["src/**"], { reason: "why" })).granted;
    const { granted } = await ada.call("transfer_file_reservations", { to_agent: "bo" });

    expect(granted).toEqual([{ ...before, id: before.id + 1 }]);
    expect(holders(await cy.reserve(["src/a.ts"]))).toEqual(["bo"]);
    expect(holders(await ada.reserve(["src/a.ts"]))).toEqual(["bo"]);
    expect(await bo.inbox()).toMatchObject([{ from: "postmaster" }]);
  });

  it("refuses to leave two agents with overlapping exclusive reservations", async () => {
    const { ada } = await projectWith("ada", "bo");
    await ada.reserve(["src/**", "src/a.ts"]);
    const transfer = (args) => ada.call("transfer_file_reservations", { to_agent: "bo", ...args });

    expect(await transfer({ paths: ["src/a.ts"] })).toMatchObject({
      transferred: 0,
      code: CONFLICT,
    });
    expect(await transfer()).toMatchObject({ transferred: 2 });
  });
});

describe("forcing a release", () => {
  const force = (agent) =>
    agent.call("force_release_file_reservation", { file_reservation_id: 1, note: "stuck" });

  it("needs a holder idle for 30 minutes, counting any call as activity", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts"], { ttl_seconds: 7200 });
    advanceSeconds(20 * 60);
    await ada.inbox();
    advanceSeconds(20 * 60);
    await refused(force(bo), "RESERVATION_ACTIVE", "recent activity");
    advanceSeconds(11 * 60);

    expect(await force(bo)).toMatchObject({
      released: 1,
      reservation: { agent: "ada", notified: true },
    });
    expect(await force(bo)).toMatchObject({ released: 0, already_released: true });
    expect(await ada.inbox({ include_bodies: true })).toMatchObject([
      {
        subject: "[file-reservations] Released stale lock on a.ts",
        body_md: expect.stringContaining("stuck"),
      },
    ]);
  });

  it("works at once for an admin", async () => {
    const { ada, bo, as, admin } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts"]);
    await force(as("overseer", admin));

    expect((await bo.reserve(["a.ts"])).granted).toHaveLength(1);
  });
});
