import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { advanceSeconds, projectWith, range, stopClock, unique } from "../support/api.ts";
import { asInvocation, platformLimits, takeBreaches } from "../support/platform-limits.ts";

const MB = 1024 * 1024;
const measure = (bytes) => env.HISTORY.prepare("select length(?)").bind("x".repeat(bytes));

async function repeat(times, work) {
  for (const _ of range(times)) await work();
}

async function expectBreach(limit, attempt) {
  await expect(attempt).rejects.toThrow(limit);
  expect(takeBreaches()).toEqual([limit]);
}

describe("the tests' bindings refuse, as Cloudflare would,", () => {
  it.each(["first", "run", "all", "raw"])("a D1 row over 2 MB, by %s", async (method) => {
    await measure(platformLimits.d1_row_bytes)[method]();

    await expectBreach("d1_row_bytes", measure(platformLimits.d1_row_bytes + 1)[method]());
  });

  it("a 51st D1 query, counting a batch once", () =>
    asInvocation(async () => {
      await repeat(platformLimits.d1_queries, () => env.HISTORY.batch([measure(1), measure(1)]));

      await expectBreach("d1_queries", measure(1).run());
    }));

  it("a 1,001st subrequest, to any service", () =>
    asInvocation(async () => {
      await repeat(platformLimits.subrequests - 3, () => env.PROJECT.getByName("unused"));
      await Promise.all([measure(1).run(), env.ARCHIVE.head("absent"), env.OAUTH_KV.get("absent")]);

      await expectBreach("subrequests", env.ARCHIVE.head("absent"));
    }));

  it("a second write to an R2 key within a second", async () => {
    stopClock();
    const key = unique("key");
    await env.ARCHIVE.put(key, "first");

    await expect(env.ARCHIVE.put(key, "second")).rejects.toThrow("10058");
    advanceSeconds(1);
    expect(await env.ARCHIVE.put(key, "third")).toMatchObject({ size: 5 });
  });

  it("a long R2 key", () => expectBreach("r2_key_bytes", env.ARCHIVE.put("k".repeat(1025), "")));

  it("a large object held whole in memory, going in or coming out", async () => {
    const key = unique("key");
    const content = new Uint8Array(platformLimits.buffered_bytes + 1);
    await expectBreach("buffered_bytes", env.ARCHIVE.put(key, content));

    await env.ARCHIVE.put(key, new Response(content).body);
    const stored = await env.ARCHIVE.get(key);
    await expectBreach("buffered_bytes", stored.arrayBuffer());
    await stored.body.cancel();
  });

  it.each([
    ["the Worker", "head", (ada) => ada.send(["ada"], { attachments: [{ name: "a", text: "a" }] })],
    ["an alarm", "put", (_, project) => project.runAlarm()],
  ])("too many queries in %s, even if it swallows the error", async (_, method, provoke) => {
    stopClock();
    const project = await projectWith("ada");
    advanceSeconds(3600);
    vi.spyOn(env.ARCHIVE, method).mockImplementation(() =>
      repeat(platformLimits.d1_queries + 1, () => measure(1).run()),
    );

    await Promise.allSettled([provoke(project.ada, project)]);

    expect(takeBreaches()).toEqual(["d1_queries"]);
  });
});

describe("workerd needs no help to refuse", () => {
  it("101 bound parameters", async () => {
    const values = range(101);
    const statement = env.HISTORY.prepare(`select 1 in (${values.map(() => "?")})`);

    await expect(statement.bind(...values).run()).rejects.toThrow("too many SQL variables");
  });

  it("a statement over 100 KB", async () => {
    const statement = env.HISTORY.prepare(`select '${"x".repeat(100_000)}'`);

    await expect(statement.run()).rejects.toThrow("TOOBIG");
  });

  it("an object's row over 8 MB", async () => {
    const { stub } = await projectWith();
    const store = (_, { storage }) => storage.sql.exec("select ?", "x".repeat(9 * MB)).toArray();

    await expect(runInDurableObject(stub(), store)).rejects.toThrow("TOOBIG");
  });

  it("an RPC value over 32 MiB", async () => {
    const { stub } = await projectWith();

    await expect(async () => stub().peer({}, "x".repeat(32 * MB))).rejects.toThrow("32MiB");
  });
});
