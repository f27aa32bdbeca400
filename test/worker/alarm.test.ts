import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, it } from "vitest";
import {
  advanceSeconds,
  breakTable,
  nextAlarm,
  projectWith,
  range,
  stopClock,
  untilIdle,
} from "../support/api.ts";

it("leaves an idle project with no alarm, and a read sets none", async () => {
  stopClock();
  const project = await projectWith("ada");
  await project.ada.send(["ada"], { idempotency_key: "k" });
  await project.ada.reserve(["a.ts"]);
  await project.ada.release();
  const releasedAtMs = Date.now();
  await untilIdle(project);
  await project.ada.inbox();

  expect(Date.now() - releasedAtMs).toBeLessThanOrEqual(3_600_000);
  expect(await project.alarmAt()).toBeNull();
  expect((await project.call("project_status")).history).toEqual({ lag_events: 0, failures: 0 });
});

it("records an expiry at its time, after an eviction too, and tells the holder once", async () => {
  stopClock();
  const project = await projectWith("ada");
  const [{ expires_ts }] = (await project.ada.reserve(["a.ts", "b.ts"], { ttl_seconds: 600 }))
    .granted;
  await evictDurableObject(project.stub());
  await untilIdle(project);

  const [notice, ...others] = await project.ada.inbox();
  expect(others).toEqual([]);
  expect(notice).toMatchObject({ from: "postmaster", importance: "low", created_ts: expires_ts });
  expect(notice.subject).toContain("a.ts (+1 more)");
});

it("works through more expiries than one run takes", async () => {
  stopClock();
  const project = await projectWith("ada");
  for (const batch of range(3)) {
    await project.ada.reserve(
      range(900).map((index) => `${batch}/${index}.ts`),
      { ttl_seconds: 5 },
    );
  }
  await untilIdle(project);

  expect(await project.ada.inbox()).toHaveLength(3);
});

it("outlasts a D1 outage longer than the platform's six retries, and catches up unprompted", async () => {
  stopClock();
  const project = await projectWith("ada");
  const mend = await breakTable(env.HISTORY, "message_index");
  await project.ada.send(["ada"], { body_md: "needle" });
  await project.ada.reserve(["a.ts"], { ttl_seconds: 45 });

  for (const _ of range(12)) {
    await nextAlarm(project);
    await evictDurableObject(project.stub());
  }
  const { history } = await project.call("project_status");
  expect(history.failures).toBeGreaterThan(6);
  expect(history.lag_events).toBeGreaterThan(0);
  expect(await project.ada.inbox()).toMatchObject([{ from: "postmaster" }, { from: "ada" }]);

  await mend();
  advanceSeconds(1);
  await untilIdle(project);
  expect((await project.call("project_status")).history).toEqual({ lag_events: 0, failures: 0 });
  expect(await project.ada.search("needle")).toHaveLength(1);
});

it.each([
  [
    "while it runs",
    "create trigger broken before delete on holds begin select raise(abort, 'broken'); end",
    "drop trigger broken",
  ],
  [
    "when asked for its next time",
    "alter table holds rename column expiresAtMs to away",
    "alter table holds rename column away to expiresAtMs",
  ],
])("keeps a timed job that throws %s from calls and other jobs", async (_, damage, repair) => {
  stopClock();
  const project = await projectWith("ada");
  const alter = (query) =>
    runInDurableObject(project.stub(), (_, { storage }) => void storage.sql.exec(query));
  const subjects = async () => (await project.ada.inbox()).map(({ subject }) => subject);
  await project.ada.send(["later"], { hold_seconds: 5 });
  await project.ada.reserve(["a.ts"], { ttl_seconds: 5 });
  await alter(damage);
  advanceSeconds(6);

  expect(await subjects()).toEqual([expect.stringContaining("Expired: a.ts")]);
  for (const _ of range(10)) {
    await nextAlarm(project);
    await evictDurableObject(project.stub());
  }
  expect((await project.alarmAt()) - Date.now()).toBe(60_000);

  await alter(repair);
  await untilIdle(project);
  expect(await subjects()).toEqual(["Not delivered: Subject", expect.stringContaining("Expired")]);
});
