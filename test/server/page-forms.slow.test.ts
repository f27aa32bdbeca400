import { expect, it } from "vitest";
import { z } from "zod";
import { button, describePage, PATIENCE, PHONE, shop, shows, visit } from "../support/page.ts";
// What pydantic 2.14 gives for a model with enums, nested and optional models, lists and times.
import pydanticSchema from "../support/pydantic-approval.json" with { type: "json" };

/** Ada's question with this reply schema, open in Tokyo. `sent` presses Send and gives the answer. */
async function asked(reply_schema: object, device = {}) {
  const project = await shop();
  const { api, send, open } = project;
  await api.call("define_message_type", { name: "deploy", schema: {}, reply_schema });
  const { id } = await send("Deploy?", { to: ["overseer"], message_type: "deploy", payload: {} });
  const { page } = await open(`p/shop/messages/${id}`, { timezoneId: "Asia/Tokyo", ...device });
  const field = (name: string) => page.getByLabel(new RegExp(`^${name}\\b(?! ›)`));
  async function sent() {
    await button(page, "Send reply").click();
    await shows(page.locator(".toast, [role=alert]"), "Sent to");
    return (await api.call("fetch_inbox", { agent_name: "Ada", include_bodies: true })).result[0]
      ?.payload;
  }
  return { ...project, page, field, sent };
}

describePage("forms made from a schema", () => {
  it.each([
    ["a desktop", {}],
    ["a phone", PHONE],
  ])("answers pydantic's model on %s", async (_, device) => {
    const { page, field, sent } = await asked(pydanticSchema, device);
    await field("approved").selectOption("Yes");
    await field("source_env").selectOption("staging");
    await field("target_env").selectOption("production");
    await field("primary › name").fill("db-1");
    await field("note").fill("42");
    for (const region of ["eu", "ap"])
      await page.getByRole("checkbox", { name: region, exact: true }).check();
    await field("replicas").fill("2\n3");
    await field("not_before").fill("2027-03-01T09:00");
    await field("day").fill("2027-03-02");
    await field("window").fill("22:30");
    await shows(
      page.locator(".reply"),
      "fallback › port (optional, default 443)",
      "Budget in dollars",
    );

    expect(await sent()).toEqual({
      approved: true,
      source_env: "staging",
      target_env: "production",
      primary: { name: "db-1" },
      retry: {},
      note: "42",
      ticket: null,
      regions: ["eu", "ap"],
      replicas: [2, 3],
      not_before: "2027-03-01T00:00:00.000Z",
      day: "2027-03-02",
      window: "22:30:00+09:00",
    });
  });

  it("answers zod's, with its unions and a type that holds itself", async () => {
    const step = z.object({
      name: z.string(),
      get next() {
        return step.optional();
      },
    });
    const answer = z.object({
      level: z.union([z.literal("low"), z.literal("high")]),
      owner: z.string().nullable(),
      count: z.int(),
      at: z.iso.datetime(),
      how: z.discriminatedUnion("kind", [
        z.object({ kind: z.literal("now") }),
        z.object({ kind: z.literal("later"), hours: z.number() }),
      ]),
      plan: step,
    });
    const { field, sent } = await asked(z.toJSONSchema(answer));
    await field("level").selectOption("high");
    await field("count").fill("7");
    await field("at").fill("2027-03-01T09:00");
    await field("how › kind").selectOption("later");
    await field("how › hours").fill("1.5");
    await field("plan › name").fill("Ship");

    expect(answer.parse(await sent())).toEqual({
      level: "high",
      owner: null,
      count: 7,
      at: "2027-03-01T00:00:00.000Z",
      how: { kind: "later", hours: 1.5 },
      plan: { name: "Ship" },
    });
  });

  it("has a box for what allOf or if requires, and JSON for the rest", async () => {
    const { page, field, sent } = await asked(
      JSON.parse(`{
      "properties": { "approved": { "type": "boolean" } },
      "allOf": [{ "properties": { "by": { "type": "string" } }, "required": ["by"] }],
      "if": { "properties": { "approved": { "const": false } } },
      "then": { "properties": { "reason": { "type": "string" } }, "required": ["reason"] },
      "minProperties": 4
    }`),
    );
    await field("approved").selectOption("No");
    await field("by").fill("me");
    await field("reason").fill("Friday");
    await page.getByLabel("Write the data as JSON").check();
    const json = field("Data");
    await json.fill((await json.inputValue()).replace("{", '{ "extra": "",'));

    expect(await sent()).toEqual({ approved: false, by: "me", reason: "Friday", extra: "" });
  });

  it("takes the form for another project's question from that project", async () => {
    const { page, field, api } = await asked({
      required: ["ok"],
      properties: { ok: { type: "boolean" } },
    });
    const depot = api.inProject("depot");
    await api.call("ensure_project", { human_key: "depot" });
    const question = {
      sender_name: "Ada",
      to: ["overseer@depot"],
      message_type: "deploy",
      payload: {},
    };
    const { id } = await api.call("send_message", question);
    const inbox = async () => (await depot.call("fetch_inbox", { agent_name: "overseer" })).result;
    await expect.poll(inbox, PATIENCE).toHaveLength(1);
    await visit(page, `p/depot/messages/${(await inbox())[0]?.id}`);
    await shows(page.getByRole("article"), "Ada@shop");
    await field("ok").selectOption("Yes");
    await button(page, "Send reply").click();

    const collected = () => api.call("collect_replies", { agent_name: "Ada", message_ids: [id] });
    await expect.poll(collected, PATIENCE).toMatchObject({ replies: [{ payload: { ok: true } }] });
  });
});
