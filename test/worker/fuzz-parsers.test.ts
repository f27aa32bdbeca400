import * as fc from "fast-check";
import { expect, it } from "vitest";
import { operations } from "../../contract/operations.ts";
import { resourceTemplates } from "../../worker/mcp/resources/read.ts";
import { advanceSeconds, projectWith, refused, stopClock } from "../support/api.ts";
import { junk, mixOf, pattern, replacementFor } from "../support/arbitraries.ts";
import { busyProject } from "../support/busy-project.ts";
import {
  expectFollowersToCatchUp,
  furnishedProject,
  succeedsOrStoresNothing,
} from "../support/fuzz.ts";
import { restRequest } from "../support/requests.ts";
import { blocksOf } from "../support/resources.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { seeded } from "../support/seed.ts";

// Search queries are fuzzed in search.test.ts, and git's requests in archive.test.ts.

const inAddress = mixOf(
  "ada plan 1 0 -1 srv-app /srv/app other true 2027-01-01 99999999999999999999 / .. % %2F %ff %00 + & = ? #".split(
    " ",
  ),
  2,
);

it("holds any pattern that it grants against others, until released under the spelling it gave", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  const { ada, bo } = project;
  const property = fc.asyncProperty(pattern, async (text) => {
    let granted;
    const reserve = async () => {
      granted = (await ada.reserve([text])).granted;
    };
    if (!(await succeedsOrStoresNothing(project, text, reserve))) return;

    expect((await bo.reserve([text])).conflicts).toHaveLength(1);
    expect((await ada.release({ paths: [granted[0].path_pattern] })).released).toBe(1);
  });

  await fc.assert(property, seeded(100));
  await expectFollowersToCatchUp(project);
});

it("reads or refuses any resource URI", async () => {
  const { project } = await furnishedProject();
  const uri = fc.constantFrom(...resourceTemplates).chain(({ name, uriTemplate }) => {
    const names = /\{\?(.*)\}/.exec(uriTemplate)?.[1].split(",") ?? [];
    const parameter = fc.tuple(fc.constantFrom("format", ...names), inAddress);
    const subject = fc.oneof(fc.constantFrom("", "ada", "1", project.slug), inAddress);
    return fc
      .tuple(subject, fc.array(parameter, { maxLength: 2 }))
      .map(([last, pairs]) => `${name}/${last}?${pairs.map((pair) => pair.join("=")).join("&")}`);
  });
  const property = fc.asyncProperty(uri, async (path) => {
    await succeedsOrStoresNothing(project, path, () => blocksOf(project.shared, path));
  });

  await fc.assert(property, seeded(150));
});

it("never fails on a mangled REST request", async () => {
  const { project, samples } = await furnishedProject();
  const request = fc.record({
    name: fc.constantFrom(
      ...operations.map(({ name }) => name).filter((name) => !/wait|delete/.test(name)),
    ),
    tail: fc.oneof(fc.constant(""), inAddress),
    body: fc.option(fc.oneof(fc.json(), fc.uint8Array()), { nil: undefined }),
    headers: fc.dictionary(
      fc.constantFrom("idempotency-key", "x-agent-mail-project", "upgrade", "content-encoding"),
      fc.oneof(fc.constantFrom("websocket", "gzip"), inAddress.map(encodeURI)),
      { maxKeys: 1 },
    ),
  });
  const property = fc.asyncProperty(request, async ({ name, tail, body, headers }) => {
    const { path, ...valid } = restRequest(name, samples[name]);
    const init = { ...valid, body: valid.body && (body ?? valid.body), headers };
    const response = await project.shared.http(path + tail, init);
    response.webSocket?.accept();
    response.webSocket?.close();

    expect(response.status, Buffer.from(await response.bytes()).toString()).toBeLessThan(500);
  });

  await fc.assert(property, seeded(150));
});

it("never fails on a mangled MCP message", async () => {
  const { shared } = await projectWith();
  const orJunk = (...values) =>
    fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...values) }, junk);
  const params = fc.record(
    {
      name: orJunk("health_check", "__proto__"),
      arguments: orJunk({}),
      uri: junk,
      _meta: orJunk({}),
    },
    { requiredKeys: [] },
  );
  const message = fc.record({
    jsonrpc: orJunk("2.0"),
    id: orJunk(1, undefined),
    method: orJunk("tools/call", "tools/list", "resources/read", "initialize", "prompts/get"),
    params: fc.oneof({ weight: 4, arbitrary: params }, junk),
  });
  const version = fc.constantFrom("2025-11-25", "2026-07-28", "1");
  const property = fc.asyncProperty(message, fc.option(version), async (sent, revision) => {
    const headers = revision ? { "mcp-protocol-version": revision } : {};
    const init = { method: "POST", body: JSON.stringify(sent), headers };
    const response = await shared.http("/mcp", init);

    expect(await response.text()).not.toMatch(/INTERNAL|"code":-32603/);
    expect(response.status).toBeLessThan(500);
  });

  await fc.assert(property, seeded(150));
});

it("refuses a damaged archive, or restores a project that works", async () => {
  stopClock();
  const source = await projectWith();
  await source.sibling("other", "zed");
  const { file } = await busyProject(source.admin, source.slug, advanceSeconds);
  const entries = await entriesOf(source);
  const places = entries.flatMap((entry, index) =>
    [undefined, "data", "front_matter"].flatMap((part) =>
      Object.entries((part ? entry[part] : entry) ?? {}).map(([field, was]) =>
        replacementFor(field, was).map((value) => ({
          index,
          type: entry.type,
          part,
          field,
          value,
        })),
      ),
    ),
  );
  const property = fc.asyncProperty(
    fc.array(fc.oneof(...places), { minLength: 12, maxLength: 12 }),
    async (damages) => {
      const target = await projectWith();
      await target.admin.rest("upload_attachment", { project_key: target.slug }, { body: file });
      const damaged = structuredClone(entries);
      // An entry at a time, so that each damage is refused on its own, or else adds to the rest.
      let next = 0;
      for (const damage of damages.toSorted((a, b) => a.index - b.index)) {
        const { index, part, field, value } = damage;
        if (index < next) continue;
        (part ? damaged[index][part] : damaged[index])[field] = value;
        const chunk = () => restore(target, damaged.slice(next, index + 1));
        if (await succeedsOrStoresNothing(target, damage, chunk)) next = index + 1;
        else damaged[index] = structuredClone(entries[index]);
      }
      await succeedsOrStoresNothing(target, damages, () => restore(target, damaged.slice(next)));
      await succeedsOrStoresNothing(target, damages, () => restore(target, [], true));
      if ((await target.call("project_status")).restoring) return;

      await expectToWork(target);
    },
  );

  await fc.assert(property, { ...seeded(10), endOnFailure: true });
});

async function expectToWork(project): Promise<void> {
  const reads = ["list_agents", "list_file_reservations", "list_queues", "list_events"];
  const newcomer = await project.join("newcomer");
  for (const seconds of [0, 30 * 24 * 3600]) {
    advanceSeconds(seconds);
    for (const name of [...reads, "list_message_types", "list_unacknowledged"])
      await project.call(name);
    for (const queue of ["work", "next"]) await newcomer.call("claim_task", { queue });
    const { id } = await newcomer.send(["newcomer"]);
    await newcomer.call("get_message", { message_id: id });
    await newcomer.reserve([`**/${seconds}.md`], { exclusive: false });
  }
  await expectFollowersToCatchUp(project);
}

it("refuses a number that it would alter, wherever it is, and takes the same digits as text", async () => {
  const { ada } = await projectWith("ada");
  const altered = fc.constantFrom("9007199254740993", "-12345678901234567890", "1e400", "1.5E+999");
  const kept = fc.constantFrom(
    "9007199254740992",
    "0.12345678901234567890",
    "1e308",
    "1e-400",
    "1",
  );
  const property = fc.asyncProperty(
    mixOf(['"', "\\", ":", ","], 4),
    altered,
    kept,
    async (text, bad, good) => {
      const send = (number) => {
        const payload = `{"text":${JSON.stringify(`${text}:${bad}${text}`)},"n":[${number}]}`;
        return ada.send(["ada"], { payload });
      };

      await refused(send(bad), "INVALID_ARGUMENT", bad);
      await send(good);
    },
  );

  await fc.assert(property, seeded(30));
});
