import { inputSchemaOf, projectField } from "../contract/json-schema.ts";
import { operations } from "../contract/operations.ts";
import { hasBody, pathParameters } from "../contract/routes.ts";

/** The little of the contract that a client needs at run time, so that it need not load zod. */
export function clientRoutes(): string {
  const lines = operations.map((operation) => {
    const { name, route, bytes, actor } = operation;
    const path = pathParameters(operation).reduce(
      (template, { parameter, field }) => template.replace(`{${parameter}}`, `{${field}}`),
      route[1],
    );
    const needsActor = actor && inputSchemaOf(operation).required?.includes(actor);
    const entry = {
      method: route[0],
      path,
      json: hasBody(operation),
      writes: "idempotency_key" in operation.input.shape,
      project: projectField(operation) ?? null,
      actor: needsActor ? actor : null,
      optionalActor: needsActor ? undefined : actor,
      bytes: bytes ?? null,
    };
    return `  ${name}: ${JSON.stringify(entry)},`;
  });
  return `// Written by \`npm run generate\` from contract/.\nexport const routes = {\n${lines.join("\n")}\n} as const;\n`;
}
