import { evictDurableObject } from "cloudflare:test";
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

  expect(Date.now() - releasedAtMs).toBeLessThanOrEqual(60_000);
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
  const mend = await breakTable(env.HISTORY, "message_terms");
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
