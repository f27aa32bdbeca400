/**
 * Serves MCP on standard input and output, with no tools listed. `call` gives the text that answers
 * a call. The gate holds this function's source, so it must use nothing from outside itself.
 */
export function serveToolless(call: (params: Record<string, unknown>) => Promise<string> | string) {
  const lines = process.getBuiltinModule("node:readline").createInterface({ input: process.stdin });
  return lines.on("line", async (line) => {
    const { id, method, params } = JSON.parse(line || "{}");
    if (id === undefined || !method) return;
    const serverInfo = { name: "agent-mail", version: "toolless" };
    const capabilities = { tools: {} };
    const results: Record<string, object | false> = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities, serverInfo },
      ping: {},
      "tools/list": { tools: [] },
      "tools/call": method === "tools/call" && {
        content: [{ type: "text", text: await call(params) }],
      },
    };
    const result = results[method];
    const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
}
