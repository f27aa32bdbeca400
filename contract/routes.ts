import type { Operation } from "./operation.ts";

const SHORT_NAMES: Readonly<Record<string, string>> = {
  project: "project_key",
  agent: "agent_name",
};

/** The parameters in an operation's path, each with the argument that it stands for. */
export function pathParameters({
  route,
}: Pick<Operation, "route">): { parameter: string; field: string }[] {
  return Array.from(route[1].matchAll(/\{(\w+)\}/g), ([, parameter = ""]) => ({
    parameter,
    field: SHORT_NAMES[parameter] ?? parameter,
  }));
}

/** Whether the other arguments travel as a JSON body. Otherwise they are query parameters. */
export function hasBody({ route: [method], bytes }: Operation): boolean {
  return bytes !== "request" && (method === "POST" || method === "PUT");
}
