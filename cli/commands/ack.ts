import { AGENT_FLAGS, connectAsAgent } from "../connection/identity.ts";
import { EXIT } from "../system/exit.ts";
import { parseFlags, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";

export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseFlags(args, {
    usage: "ack ID...",
    about:
      "Acknowledges messages to you, which also marks them read. It exits with 4 if one is not to you.",
    positionals: [1, Infinity],
    flags: AGENT_FLAGS,
  });
  const ids = positionals.map((id) => wholeNumber("A message's id", id));
  const { mail, agent } = await connectAsAgent(values);
  let exitCode: number = EXIT.ok;
  for (const message_id of ids) {
    const result = await mail.call("acknowledge_message", { agent_name: agent, message_id });
    show(
      values.json,
      result,
      () => `${result.acknowledged ? "Acknowledged" : "Skipped"} message ${message_id}.`,
    );
    if (!result.acknowledged) exitCode = EXIT.notFound;
  }
  return exitCode;
}
