import { variable } from "../system/environment.ts";
import { DIALECTS } from "./index.ts";

/** What to do about the sandbox that this command runs in. Undefined outside one. */
export function sandboxAdvice(): string | undefined {
  const { title, sandbox } =
    Object.values(DIALECTS).find((each) => each.sandbox && variable(each.sandbox.variable)) ?? {};
  return (
    sandbox &&
    `This command runs in ${title}'s sandbox, which blocks that. Agent Mail's MCP tools are not blocked, so use those if one does the job. Otherwise the user must ${sandbox.setting}.`
  );
}
