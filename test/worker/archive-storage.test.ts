import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { Archive } from "../../durable-objects/project/archive/archive.ts";
import { packsToMerge } from "../../durable-objects/project/archive/upkeep.ts";
import {
  advanceSeconds,
  nextAlarm,
  projectWith,
  range,
  rowsUsed,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { Clone, cloneOf, entriesOf } from "../support/git.ts";

const CAUGHT_UP = { lag_events: 0, failures: 0 };

beforeEach(stopClock);

async function lagOf(project) {
  return (await project.call("project_status")).archive;
}

async function keysOf(project) {
  const { objects } = await env.ARCHIVE.list({ prefix: `${project.stub().name}/git/` });
  return objects.map(({ key }) => key);
}

/** Everything that R2 holds for the project, inflated. */
async function storedText(project) {
  let text = "";
  for (const key of await keysOf(project)) {
    const pack = Buffer.from(await (await env.ARCHIVE.get(key)).arrayBuffer());
    for (const { content } of entriesOf(pack)) text += content.toString();
  }
  return text;
}

async function commitEach(project, count) {
  for (const index of range(count)) {
    await project.ada.send(["ada"], { subject: `Number ${index}` });
    await new Clone(project.admin, project.slug).advertised();
    advanceSeconds(60);
    await project.runAlarm();
  }
}

/** Replaces one of R2's methods, and returns what mends it. `instead` gets the real call first. */
function intercept(method, instead = () => Promise.reject(new Error("R2 is down"))) {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const real = env.ARCHIVE[method].bind(env.ARCHIVE);
  const spy = vi.spyOn(env.ARCHIVE, method);
  spy.mockImplementation((...args) => instead(() => real(...args), ...args));
  return () => spy.mockRestore();
}

/** Gives `use` the project's own archive, inside its object, as an erasure operation has it. */
async function withArchive(project, use) {
  const spy = vi.spyOn(Archive.prototype, "recentCommits");
  await project.ada.call("whois");
  const archive = spy.mock.contexts.at(-1);
  spy.mockRestore();
  await runInDurableObject(project.stub(), (_, { storage }) => use(archive, storage));
  // Any call sets the alarm, as the end of an operation does.
  await lagOf(project);
  return archive;
}

function scrub(archive, storage) {
  storage.transactionSync(() => {
    storage.sql.exec("update messages set subject = 'Redacted', body = ''");
    storage.sql.exec("update events set data = replace(data, 'hunter2', 'Redacted')");
    archive.restart();
  });
}

describe("batches", () => {
  it.each([
    [1, 3600],
    [40, 600],
    [200, 30],
  ])("of %i messages are committed unprompted within %i seconds", async (count, seconds) => {
    const project = await projectWith("ada");
    for (let left = count; left > 0; left -= 100) {
      const mail = { to: "ada", subject: "s", body_md: "needle" };
      await project.ada.sendBatch(range(Math.min(left, 100)).map(() => mail));
    }
    const sentAtMs = Date.now();
    expect(await keysOf(project)).toEqual([]);
    await nextAlarm(project);
    await evictDurableObject(project.stub());
    expect(await keysOf(project), "Waking from hibernation starts no batch").toEqual([]);
    await untilIdle(project);

    expect(Date.now() - sentAtMs).toBeLessThanOrEqual(seconds * 1000);
    expect(await keysOf(project)).toHaveLength(1);
    expect(await storedText(project)).toContain("needle");
  });

  it("wait out an R2 outage while mail flows, and no clone is stale meanwhile", async () => {
    const project = await projectWith("ada");
    const clone = await cloneOf(project);
    const mend = intercept("put");
    for (const _ of range(10)) {
      await project.ada.send(["ada"]);
      await nextAlarm(project);
      await nextAlarm(project);
      await evictDurableObject(project.stub());
    }
    expect(await project.ada.inbox()).toHaveLength(10);
    expect((await lagOf(project)).lag_events).toBe(10);
    expect((await lagOf(project)).failures).toBeGreaterThan(6);
    await expect(clone.fetch()).rejects.toMatchObject({ status: 503 });

    mend();
    await untilIdle(project);
    expect(await lagOf(project)).toEqual(CAUGHT_UP);
    await clone.fetch();
    expect(clone.messagePaths).toHaveLength(10);
  });

  it("give the same commit after a crash, and leave no orphan", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["ada"]);
    const mend = intercept("put", (put) => put().then(() => Promise.reject(new Error("Lost"))));
    await expect(cloneOf(project)).rejects.toMatchObject({ status: 503 });
    const [orphan] = await keysOf(project);
    const lost = entriesOf(Buffer.from(await (await env.ARCHIVE.get(orphan)).arrayBuffer()));
    mend();
    await evictDurableObject(project.stub());
    advanceSeconds(5);
    await project.ada.send(["ada"]);
    await untilIdle(project);

    const [, retried] = (await cloneOf(project)).commits;
    expect(retried.text).toBe(lost.find(({ type }) => type === "commit").content.toString());
    expect(await keysOf(project)).toHaveLength(2);
    expect(await keysOf(project)).not.toContain(orphan);
  });

  it("are not written again when a crash loses the cursor", async () => {
    const project = await projectWith("ada");
    const { head } = await cloneOf(project);
    await runInDurableObject(project.stub(), (_, { storage }) => {
      storage.sql.exec("delete from cursors");
    });
    await evictDurableObject(project.stub());

    expect((await cloneOf(project)).head).toBe(head);
    expect(await keysOf(project)).toHaveLength(1);
  });

  it("write as many rows in a large project as in a small one", async () => {
    const project = await projectWith("ada");
    const clone = new Clone(project.admin, project.slug);
    const written = async (hundreds) => {
      const mail = range(100).map(() => ({ to: "ada", subject: "s", body_md: "b" }));
      for (const _ of range(hundreds)) await project.ada.sendBatch(mail);
      await clone.advertised();
      await project.ada.send(["ada"]);
      return (await rowsUsed(project, () => clone.advertised())).written;
    };

    expect(await written(1)).toBe(await written(25));
  });
});

describe("merging", () => {
  it("leaves few packs, which serve a clone and a fetch from the middle of one", async () => {
    const project = await projectWith("ada");
    await commitEach(project, 3);
    const early = await cloneOf(project);
    const had = early.objects.size;
    await commitEach(project, 117);
    await untilIdle(project);
    const whole = await cloneOf(project);

    expect((await keysOf(project)).length).toBeLessThan(16);
    expect(whole.commits).toHaveLength(120);
    expect(whole.messagePaths).toHaveLength(120);
    expect(await early.fetch()).toHaveLength(whole.objects.size - had);
    expect(early.files).toEqual(whole.files);
  });

  it("keeps the packs of a clone that is under way", async () => {
    const project = await projectWith("ada");
    await commitEach(project, 7);
    const before = await keysOf(project);
    await cloneOf(project);
    await commitEach(project, 10);
    expect(await keysOf(project)).toEqual(expect.arrayContaining(before));

    await untilIdle(project);
    expect(await keysOf(project)).not.toContain(before[1]);
  });

  it("is followed by a clone so slow that its first packs are gone", async () => {
    const project = await projectWith("ada");
    await commitEach(project, 7);
    const before = await keysOf(project);
    const mend = intercept("get", async (get) => {
      mend();
      const first = await get();
      await commitEach(project, 10);
      await untilIdle(project);
      return first;
    });

    expect((await cloneOf(project)).messagePaths).toHaveLength(7);
    expect(await keysOf(project)).not.toContain(before[1]);
  });

  it.each(["get", "put", "delete"])(
    "outlasts a failing %s, and holds up no batch",
    async (method) => {
      const project = await projectWith("ada");
      const mend = intercept(method, (real, _key, body) =>
        body instanceof Uint8Array ? real() : Promise.reject(new Error("R2 is down")),
      );
      await commitEach(project, 10);
      expect(await lagOf(project)).toEqual(CAUGHT_UP);
      mend();
      await untilIdle(project);

      expect((await keysOf(project)).length).toBeLessThan(5);
      expect((await cloneOf(project)).messagePaths).toHaveLength(10);
    },
  );

  it.each([
    ["a year of one-minute batches", 525_600, () => 1500, 80],
    ["10 GB of mixed batches", 50_000, (index) => (index % 10 ? 500 : 2_000_000), 400],
  ])("keeps packs few and copies each byte few times, in %s", (_, batches, sizeOf, most) => {
    const packs = [];
    const seen = { packs: 0, written: 0, copied: 0, largest: 0 };
    for (let index = 0; index < batches; index += 1) {
      packs.push({ bytes: sizeOf(index) });
      seen.written += sizeOf(index);
      seen.packs = Math.max(seen.packs, packs.length);
      const run = packsToMerge(packs);
      if (run.length === 0) continue;
      const bytes = run.reduce((sum, pack) => sum + pack.bytes, 0);
      packs.splice(packs.indexOf(run[0]), run.length, { bytes });
      seen.copied += bytes;
      seen.largest = Math.max(seen.largest, bytes);
    }

    expect(seen.packs).toBeLessThan(most);
    expect(seen.copied / seen.written).toBeLessThan(10);
    expect(seen.largest).toBeLessThan(128e6);
  });
});

it("tells a client when R2 fails in the middle of a pack", async () => {
  const project = await projectWith("ada");
  intercept("get");

  await expect(cloneOf(project)).rejects.toThrow("UNAVAILABLE");
});

describe("restart", () => {
  const secret = { subject: "hunter2", body_md: "The password is hunter2" };

  async function expectNoSecret(project) {
    await untilIdle(project);
    expect(await lagOf(project)).toEqual(CAUGHT_UP);
    expect(await storedText(project)).toContain("Redacted");
    expect(await storedText(project)).not.toContain("hunter2");
    expect([...(await cloneOf(project)).files].join()).not.toContain("hunter2");
  }

  it("serves nothing old from that moment, and clears R2 unprompted", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["ada"], secret);
    const old = await cloneOf(project);
    await commitEach(project, 10);
    const mend = intercept("delete");
    await withArchive(project, (archive, storage) => {
      scrub(archive, storage);
      const tables = storage.sql.exec("select name from sqlite_schema where name glob 'archive_*'");
      for (const { name } of tables.toArray().filter(({ name }) => !name.includes("_by_"))) {
        const values = [...storage.sql.exec(`select * from ${name}`).raw()].flat();
        const texts = values.map((value) => (value.byteLength ? Buffer.from(value) : value));
        expect(texts.join()).not.toContain("hunter2");
      }
    });

    await expect(old.receive(old.head, await old.request(old.head))).rejects.toThrow("clone it");
    await nextAlarm(project);
    await evictDurableObject(project.stub());
    mend();
    await expectNoSecret(project);
  });

  it("voids a batch that is in flight", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["ada"], secret);
    let erase;
    await withArchive(project, (archive, storage) => {
      erase = () => scrub(archive, storage);
    });
    const mend = intercept("put", async (put) => {
      mend();
      await put();
      erase();
    });

    expect([...(await cloneOf(project)).files].join()).not.toContain("hunter2");
    await expectNoSecret(project);
  });

  it("rebuilds the same files from the same log, however they were batched", async () => {
    const project = await projectWith("ada");
    await project.ada.reserve(["a.ts"], { ttl_seconds: 90 });
    await commitEach(project, 5);
    const [before] = (await cloneOf(project)).commits;
    await withArchive(project, (archive) => archive.restart());

    expect((await cloneOf(project)).commits).toMatchObject([{ tree: before.tree }]);
  });

  it("changes nothing if its transaction rolls back", async () => {
    const project = await projectWith("ada");
    await commitEach(project, 2);
    const { head } = await cloneOf(project);
    await withArchive(project, (archive, storage) => {
      const failing = () => {
        archive.restart();
        throw new Error("Refused");
      };
      expect(() => storage.transactionSync(failing)).toThrow("Refused");
    });
    await untilIdle(project);

    expect((await cloneOf(project)).head).toBe(head);
  });
});
