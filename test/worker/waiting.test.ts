import { evictDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { respondEarlyIfNeeded } from "../../worker/waits/early-response.ts";
import {
  advanceSeconds,
  ids,
  projectWith,
  range,
  refused,
  setVariable,
  stopClock,
  untilIdle,
  untilWaiting,
} from "../support/api.ts";
import { restRequest } from "../support/requests.ts";

const CONFLICT = "FILE_RESERVATION_CONFLICT";
const patiently = { wait_seconds: 50 };

describe("wait_for_mail", () => {
  it.each(["rest", "mcp"])(
    "returns over %s as soon as mail comes, from a sleeping object",
    async (transport) => {
      stopClock();
      const project = await projectWith("ada", "bo");
      await untilIdle(project);
      const waiting = project.shared[transport]("wait_for_mail", {
        project_key: project.slug,
        agent_name: "bo",
        ...patiently,
      });
      await untilWaiting(project, 1);
      expect(await project.alarmAt()).toBeNull();
      await evictDurableObject(project.stub());
      await project.ada.send(["bo"]);

      expect(await waiting).toMatchObject({
        result: [{ id: 1, body_md: "Body" }],
        next: { after_id: 1 },
      });
      await untilWaiting(project, 0);
    },
  );

  it("gives unread mail at once, and skips it by cursor", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.send(["bo"]);
    const { result, next } = await bo.call("wait_for_mail", patiently);

    expect(ids(result)).toEqual([1]);
    expect(await bo.call("wait_for_mail", { wait_seconds: 1, ...next })).toEqual({
      result: [],
      has_more: false,
      next,
    });
  });

  it("sleeps on through mail for others and in other threads", async () => {
    const project = await projectWith("ada", "bo");
    const waiting = project.bo.call("wait_for_mail", { thread_id: "plan", ...patiently });
    await untilWaiting(project, 1);
    await project.ada.send(["ada"], { thread_id: "plan" });
    await project.ada.send(["bo"]);
    await project.ada.send(["bo"], { thread_id: "plan" });

    expect(ids((await waiting).result)).toEqual([3]);
  });

  it("outlasts a restart that drops its socket", async () => {
    const project = await projectWith("ada");
    const waiting = project.ada.call("wait_for_mail", patiently);
    await untilWaiting(project, 1);
    await evictDurableObject(project.stub(), { webSockets: "close" });
    await untilWaiting(project, 1);
    await project.ada.send(["ada"]);

    expect(ids((await waiting).result)).toEqual([1]);
  });

  it("gives nothing to a key revoked meanwhile", async () => {
    const project = await projectWith("ada");
    const key = await project.key({});
    const outcome = refused(
      project.as("ada", key).call("wait_for_mail", patiently),
      "UNAUTHENTICATED",
    );
    await untilWaiting(project, 1);
    await project.admin.rest("revoke_key", { id: key.id });
    await project.ada.send(["ada"]);

    await outcome;
  });
});

describe("waiting for files", () => {
  async function queue(project, requests) {
    const waits = [];
    for (const [name, paths, more] of requests) {
      waits.push(project[name].reserve(paths, { ...patiently, ...more }));
      await untilWaiting(project, waits.length);
    }
    return waits;
  }

  it("serves waiters in order of arrival, also across an eviction", async () => {
    const names = range(6).map((index) => `waiter${index}`);
    const project = await projectWith("ada", ...names);
    await project.ada.reserve(["src/**"]);
    const waits = await queue(
      project,
      names.map((name) => [name, ["src/a.ts"]]),
    );
    await evictDurableObject(project.stub());
    await project.ada.release();

    for (const [index, name] of names.entries()) {
      expect(ids((await waits[index]).granted)).toEqual([index + 2]);
      await project[name].release();
    }
  });

  it("lets no later exclusive request pass, and reports who blocks whom", async () => {
    const project = await projectWith("ada", "bo", "cy", "di");
    const { ada, bo, di } = project;
    await ada.reserve(["a.ts"]);
    const waits = await queue(project, [
      ["bo", ["a.ts", "b.ts"]],
      ["cy", ["b.ts"]],
    ]);

    expect(await di.reserve(["b.ts"])).toEqual({
      granted: [],
      conflicts: [{ path: "b.ts", holders: [], waiters: ["bo", "cy"] }],
      code: CONFLICT,
    });
    expect((await di.reserve(["c.ts"])).granted).toHaveLength(1);
    expect((await ada.reserve(["a.ts"])).granted).toHaveLength(1);
    expect((await project.call("list_reservation_waits")).result).toMatchObject([
      { agent: "bo", paths: ["a.ts", "b.ts"], blocked_by: ["ada"] },
      { agent: "cy", blocked_by: ["bo"] },
    ]);
    await ada.release();
    expect((await waits[0]).granted).toHaveLength(2);
    await bo.release();
    expect((await waits[1]).granted).toHaveLength(1);
  });

  it.each([
    [
      "expires",
      (project) => {
        advanceSeconds(11);
        return project.runAlarm();
      },
    ],
    [
      "is handed to the waiter",
      ({ ada }) => ada.call("transfer_file_reservations", { to_agent: "bo" }),
    ],
    [
      "is forced",
      ({ as, admin }) =>
        as("overseer", admin).call("force_release_file_reservation", { file_reservation_id: 1 }),
    ],
    [
      "is handed on and then released",
      async ({ ada, cy }) => {
        await ada.call("transfer_file_reservations", { to_agent: "cy" });
        await cy.release();
      },
    ],
  ])("grants when the reservation %s", async (_, end) => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.reserve(["a.ts"], { ttl_seconds: 10 });
    const [waiting] = await queue(project, [["bo", ["a.ts"]]]);
    await end(project);

    expect((await waiting).granted).toHaveLength(1);
    expect((await project.call("list_file_reservations")).result).toMatchObject([{ agent: "bo" }]);
  });

  it("keeps the others waiting when the file is handed to the last in line", async () => {
    const project = await projectWith("ada", "w1", "w2", "w3");
    await project.ada.reserve(["a.ts"]);
    const waits = await queue(
      project,
      ["w1", "w2", "w3"].map((name) => [name, ["a.ts"]]),
    );
    await project.ada.call("transfer_file_reservations", { to_agent: "w3" });

    for (const index of [2, 0, 1]) {
      expect((await waits[index]).granted).toHaveLength(1);
      await project[`w${index + 1}`].release();
    }
  });

  it("grants a waiter a file inside the folder that it was handed", async () => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.reserve(["src/**"]);
    const waits = await queue(project, [
      ["bo", ["src/a.ts"]],
      ["cy", ["src/a.ts"]],
    ]);
    await project.ada.call("transfer_file_reservations", { to_agent: "cy" });

    expect((await waits[1]).granted).toHaveLength(1);
    await project.cy.release();
    expect((await waits[0]).granted).toHaveLength(1);
  });

  it.each([
    ["handed", ({ ada }) => ada.call("transfer_file_reservations", { to_agent: "cy" })],
    [
      "shared",
      async ({ ada, cy }) => {
        await cy.reserve(["a.ts"], { exclusive: false });
        await ada.release();
      },
    ],
  ])("tells only the waiter that can end it of a deadlock over a %s file", async (_, take) => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.reserve(["a.ts"]);
    const waits = await queue(project, [
      ["bo", ["a.ts", "b.ts"]],
      ["cy", ["b.ts"]],
    ]);
    const told = refused(waits[1], "DEADLOCK", "cy -> bo -> cy");
    await take(project);

    await told;
    await project.cy.release();
    expect((await waits[0]).granted).toHaveLength(2);
  });

  it("waits for every holder", async () => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.reserve(["a.ts"]);
    await project.cy.reserve(["b.ts"], { exclusive: false });
    const [waiting] = await queue(project, [["bo", ["*.ts"]]]);
    await project.ada.release();
    expect((await project.call("list_reservation_waits")).result).toMatchObject([
      { blocked_by: ["cy"] },
    ]);
    await project.cy.release();

    expect((await waiting).granted).toHaveLength(1);
  });

  it("refuses a deadlock at once, naming the cycle, and leaves the others waiting", async () => {
    const project = await projectWith("ada", "bo", "cy");
    for (const name of ["ada", "bo", "cy"]) await project[name].reserve([`${name}/**`]);
    const waits = await queue(project, [
      ["ada", ["bo/x.ts"]],
      ["bo", ["cy/x.ts"]],
    ]);

    await expect(project.cy.reserve(["ada/x.ts"], patiently)).rejects.toMatchObject({
      code: "DEADLOCK",
      status: 409,
      message: expect.stringContaining("cy -> ada -> bo -> cy"),
    });
    await project.cy.release();
    await waits[1];
    await project.bo.release();
    expect((await waits[0]).granted).toHaveLength(1);
  });

  it("sees a deadlock that runs through the line", async () => {
    const project = await projectWith("ada", "bo");
    await project.ada.reserve(["a.ts"]);
    const [waiting] = await queue(project, [["bo", ["a.ts", "b.ts"]]]);

    await refused(project.ada.reserve(["b.ts"], patiently), "DEADLOCK", "ada -> bo -> ada");
    await project.ada.release();
    await waiting;
  });

  it("gives a waiter that timed out the conflict, never the grant, and moves the next one up", async () => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.reserve(["a.ts"]);
    const waits = await queue(project, [
      ["bo", ["a.ts", "b.ts"], { wait_seconds: 2 }],
      ["cy", ["b.ts"]],
    ]);

    expect(await waits[0]).toMatchObject({ granted: [], code: CONFLICT });
    expect((await waits[1]).granted).toHaveLength(1);
    await project.ada.release();
    expect((await project.call("list_file_reservations")).result).toMatchObject([{ agent: "cy" }]);
  });

  it("stores the grant, not the wait, under an idempotency key", async () => {
    const project = await projectWith("ada", "bo");
    await project.ada.reserve(["a.ts"]);
    const [waiting] = await queue(project, [["bo", ["a.ts"], { idempotency_key: "k" }]]);
    await project.ada.release();
    const first = await waiting;
    await project.bo.release();

    expect(await project.bo.reserve(["a.ts"], { idempotency_key: "k", wait_seconds: 5 })).toEqual(
      first,
    );
  });
});

describe("a response that waits", () => {
  it.each([
    ["on Cloudflare", undefined, /^\{/],
    ["locally", env.LOCAL_NETWORK, /^ +\{/],
  ])("starts with white space only where it must: %s", async (_, network, start) => {
    setVariable("LOCAL_NETWORK", network);
    const project = await projectWith("ada", "bo");
    await project.ada.reserve(["a.ts"]);
    const asked = { project_key: project.slug, agent_name: "bo", paths: ["a.ts"], ...patiently };
    const { path, ...request } = restRequest("file_reservation_paths", asked);
    const waiting = project.shared.http(path, request);
    await untilWaiting(project, 1);
    await project.ada.release();

    expect(await (await waiting).text()).toMatch(start);
  });

  it("is cut off, and does not end as a success, if it is refused after its status has gone", async () => {
    const response = await respondEarlyIfNeeded({ env, heartbeats: false }, async (early) => {
      await early.probe();
      return Response.json({ code: CONFLICT }, { status: 409 });
    });

    await expect(response.text()).rejects.toThrow();
  });
});
