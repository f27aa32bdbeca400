import type { Api } from "./client.ts";

type Content = string | null | { text?: string }[];

function textOf(content: Content): string {
  return Array.isArray(content) ? content.map(({ text }) => text).join("\n") : (content ?? "");
}

export const use = (name: string, input: object) => ({ name, arguments: JSON.stringify(input) });

/** OpenAI's Chat Completions API, apart from the tools, which are each client's own. */
export const chatCompletions: Omit<Api, "call"> = {
  parse(path, body) {
    if (path !== "/v1/chat/completions") return undefined;
    const request: { messages: { role: string; content: Content }[]; tools?: object[] } =
      JSON.parse(body);
    const messages = request.messages
      .filter(({ role }) => role !== "system")
      .map(({ role, content }) => (role === "assistant" ? null : textOf(content)));
    const summarizing = /\bsummary\b.*\bconversation\b/is.test(messages.at(-1) ?? "");
    return { messages, aside: summarizing || !request.tools?.length };
  },

  answer(reply) {
    const spoken = typeof reply === "string";
    const tool_calls = spoken
      ? undefined
      : reply.map((call, index) => {
          return { index, id: `call_${crypto.randomUUID()}`, type: "function", function: call };
        });
    const chunk = { id: crypto.randomUUID(), object: "chat.completion.chunk", model: "scripted" };
    return [
      { delta: { role: "assistant", content: spoken ? reply : null, tool_calls } },
      { delta: {}, finish_reason: spoken ? "stop" : "tool_calls" },
    ].map((choice) => ({ ...chunk, created: 1, choices: [{ index: 0, ...choice }] }));
  },
};
