import { z } from "zod";
import { inProject, limited, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

export const listEditedFiles = defineOperation({
  name: "list_edited_files",
  description: "See who has uncommitted edits in a path or glob, in any checkout.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/edited-files"],
  input: { ...inProject, path: limited(z.string().min(1), "file_characters") },
  output: z.object({
    result: z.array(
      z.object({ path: z.string(), agent: z.string(), checkout: z.string(), edited_ts: timestamp }),
    ),
    more: z.boolean().describe("It stopped at 100. Ask about a narrower path."),
  }),
});
