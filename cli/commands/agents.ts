import { connect } from "../connection/connect.ts";
import { PROFILE, PROJECT_FLAGS } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "agents [register [NAME]]",
  about:
    "Lists the project's agents. register adds or resumes one, and makes up a name if given none.",
  positionals: [0, 2],
  flags: {
    task: { type: "string", value: "TEXT", help: "For register: what it is working on" },
    program: {
      type: "string",
      value: "NAME",
      default: PROFILE.program,
      help: "For register: what it runs in",
    },
    model: {
      type: "string",
      value: "NAME",
      default: PROFILE.model,
      help: "For register: its model",
    },
    all: { type: "boolean", help: "Also those who left over 7 days ago" },
    ...PROJECT_FLAGS,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [action = "list", name],
  } = parseFlags(args, USAGE);
  if (action !== "register" && (action !== "list" || name !== undefined)) {
    throw misuse(USAGE, "Give either nothing, or register and a name.");
  }
  const { mail } = await connect({ project: values.project });
  if (action === "register") {
    const { program, model, task: task_description } = values;
    const { agent, project } = await mail.call("macro_start_session", {
      agent_name: name,
      program,
      model,
      task_description,
    });
    show(
      values.json,
      agent,
      () => `${agent.resumed ? "Resumed" : "Registered"} ${agent.name} in ${project.slug}.`,
    );
    return;
  }
  const [list, sessions] = await Promise.all([
    take(mail, "list_agents", { include_gone: values.all }),
    Array.fromAsync(mail.list("list_sessions", {})),
  ]);
  const result = list.result.map((agent) => {
    const { branch, folders, model } = sessions.find((each) => each.agent === agent.name) ?? {};
    return { ...agent, model: model ?? agent.model, branch, folders };
  });
  showList(values.json, { ...list, result }, "No agents yet.", (rows) =>
    table(rows, {
      NAME: ({ name }) => name,
      PROGRAM: ({ program }) => program,
      MODEL: ({ model }) => model,
      PRESENCE: ({ presence }) => presence ?? "",
      BRANCH: ({ branch }) => branch ?? "",
      FOLDERS: ({ folders = [] }) => folders.join(" "),
      ACTIVE: ({ last_active_ts }) => when(last_active_ts),
      UNREAD: ({ unread_count }) => unread_count,
      TASK: ({ task_description }) => task_description,
    }),
  );
}
