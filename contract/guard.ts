import { z } from "zod";
import { inProject, note } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const code_repo_path = note
  .trim()
  .min(1)
  .regex(/^\P{Cc}*$/u, "must be a path without line breaks or other control characters");

const instruction = {
  command: z.string().describe("For a POSIX shell on the machine that has the checkout."),
  message: z.string(),
};

export const installGuard = defineOperation({
  name: "install_precommit_guard",
  description:
    "Get the command that makes git refuse commits to files that another agent has reserved. You must run it.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/guard/install-command"],
  input: { ...inProject, code_repo_path },
  output: z.object({ hook: z.literal(""), ...instruction }),
  brief: ({ message, command }) => [message, command],
});

export const uninstallGuard = defineOperation({
  name: "uninstall_precommit_guard",
  description: "Get the command that removes the commit guard. You must run it.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/guard/uninstall-command"],
  input: { code_repo_path },
  output: z.object({ removed: z.literal(false), ...instruction }),
  brief: ({ message, command }) => [message, command],
});
