import { describe, expect, it } from "vitest";
import { operations } from "../../contract/operations.ts";
import { ORIGIN, projectWith, refused, root, setVariable } from "../support/api.ts";
import { rpc } from "../support/requests.ts";

async function post(path, body, headers, connection = root) {
  return connection.http(path, { method: "POST", body, headers });
}

async function tools(path = "/mcp", connection = root) {
  return (await (await post(path, rpc("tools/list"), {}, connection)).json()).result.tools;
}

describe("the transport", () => {
  it.each(["/mcp", "/mcp/", "/api", "/api/"])(
    "answers a bare call at %s with JSON",
    async (path) => {
      for (const accept of ["*/*", "application/json", "text/event-stream"]) {
        const headers = { accept, "content-type": "application/x-www-form-urlencoded" };
        const response = await post(path, rpc("tools/call", { name: "health_check" }), headers);

        expect(response.headers.get("content-type")).toContain("application/json");
        expect((await response.json()).result.structuredContent.status).toBe("ok");
      }
    },
  );

  it.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])(
    "initialises %s with no session",
    async (protocolVersion) => {
      const params = {
        protocolVersion,
        capabilities: {},
        clientInfo: { name: "test", version: "1" },
      };
      const response = await post("/mcp", rpc("initialize", params));

      expect(response.headers.get("mcp-session-id")).toBeNull();
      expect((await response.json()).result).toMatchObject({
        protocolVersion,
        instructions: expect.stringContaining("macro_start_session"),
      });
    },
  );

  it("gives each malformed request its JSON-RPC error", async () => {
    const outcome = async (body) => {
      const response = await post("/mcp", body);
      return [response.status, (await response.json()).error.code];
    };

    expect(await outcome("{oops")).toEqual([400, -32700]);
    expect(await outcome("")).toEqual([400, -32700]);
    expect(await outcome(`[${rpc("ping")}]`)).toEqual([400, -32600]);
    for (const body of ["null", "7", "{}"]) expect((await outcome(body))[0]).toBe(400);
    expect(await outcome(rpc("nothing/here"))).toEqual([200, -32601]);
    expect((await root.http("/mcp")).status).toBe(405);
    const notification = JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" });
    expect((await post("/mcp", notification)).status).toBe(202);
  });

  it.each(["prompts", "resources"])("has an empty list of %s", async (kind) => {
    expect((await (await post("/mcp", rpc(`${kind}/list`))).json()).result).toEqual({ [kind]: [] });
  });

  it("refuses a page from another origin, unless it is allowed", async () => {
    const statusFrom = async (origin) => (await post("/mcp", rpc("ping"), { origin })).status;

    expect([await statusFrom(ORIGIN), await statusFrom("https://other.test")]).toEqual([200, 403]);
    setVariable("AGENT_MAIL_ORIGINS", "one.test, other.test");
    expect(await statusFrom("https://other.test")).toBe(200);
  });
});

describe("tools/list", () => {
  it("fits in 18 KB, with the ten that every prompt uses", async () => {
    const core = await tools();

    expect(new Blob([JSON.stringify(core)]).size).toBeLessThanOrEqual(18_000);
    expect(core.map(({ name }) => name)).toEqual(
      expect.arrayContaining(
        `ensure_project register_agent send_message reply_message fetch_inbox acknowledge_message
        file_reservation_paths release_file_reservations search_messages macro_start_session`.split(
          /\s+/,
        ),
      ),
    );
  });

  it("lists every tool on request, each with a schema that any host takes", async () => {
    const all = await tools("/mcp?tools=all");
    const check = (schema) => {
      expect(schema.type).toBeTypeOf("string");
      if (schema.type === "array") check(schema.items);
      Object.values(schema.properties ?? {}).forEach(check);
    };

    expect(all).toHaveLength(operations.filter(({ listed }) => listed !== "never").length);
    expect(JSON.stringify(all)).not.toMatch(/\$ref|anyOf|oneOf|allOf|sender_token|"format"/);
    for (const { inputSchema, annotations } of all) {
      check(inputSchema);
      expect(annotations).toBeDefined();
    }
  });

  it("requires a project unless the connection is pinned", async () => {
    const { key } = await projectWith();
    const required = (list) => list.find(({ name }) => name === "fetch_inbox").inputSchema.required;

    expect(required(await tools())).toEqual(["project_key", "agent_name"]);
    expect(required(await tools("/mcp", await key({})))).toEqual(["agent_name"]);
  });
});

describe("results", () => {
  it("wrap lists as FastMCP clients expect", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.send(["bo"], { subject: '","has_more":' });
    const inbox = await bo.tool("fetch_inbox");
    const hits = await ada.tool("search_messages", { query: "body" });

    expect(JSON.parse(inbox.content[0].text)).toEqual(inbox.structuredContent.result);
    expect((await ada.tool("fetch_inbox")).content).toEqual([{ type: "text", text: "[]" }]);
    expect(JSON.parse(hits.content[0].text)).toEqual(hits.structuredContent);
    expect((await tools()).find(({ name }) => name === "fetch_inbox").outputSchema).toMatchObject({
      "x-fastmcp-wrap-result": true,
    });
  });

  it.each([
    ["send_mesage", "Did you mean 'send_message'"],
    ["acquire_build_slot", "tool://build"],
    ["rename_window", "register_agent"],
    ["summarize_recent", "summarize_thread"],
    ["fetch_inbox_product", "list_projects"],
    ["search_messages_product", "search_workspace"],
  ])("say what to use in place of %s", async (name, fragment) => {
    await refused(root.mcp(name), "UNKNOWN_TOOL", fragment);
  });
});
