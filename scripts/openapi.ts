import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import { z } from "zod";
import { errorCodes } from "../contract/errors.ts";
import type { Operation } from "../contract/operation.ts";
import { operationGroups } from "../contract/operations.ts";
import { hasBody, pathParameters } from "../contract/routes.ts";
import { VERSION } from "../contract/version.ts";

const refusal = z
  .object({
    error: z.object({
      code: z.enum(Object.keys(errorCodes)),
      message: z.string(),
      retryable: z.boolean(),
      details: z.record(z.string(), z.unknown()),
    }),
  })
  .meta({ id: "Refusal" });

const FILE = {
  "application/octet-stream": { schema: { type: "string", format: "binary" } },
} as const;

function json(description: string, schema: z.ZodType): RouteConfig["responses"][string] {
  return { description, content: { "application/json": { schema } } };
}

function routeOf(operation: Operation, tag: string): RouteConfig {
  const { name, description, role, input, output, route, bytes } = operation;
  const inPath = pathParameters(operation);
  const params = z.object(
    Object.fromEntries(
      inPath.map(({ parameter, field }) => [
        parameter,
        parameter === "project" ? z.string().describe("The project's slug.") : input.shape[field],
      ]),
    ),
  );
  const rest = z.object(
    Object.fromEntries(
      Object.entries(input.shape).filter(([name]) => !inPath.some(({ field }) => field === name)),
    ),
  );
  const mayConflict = output instanceof z.ZodObject && "code" in output.shape;
  return {
    operationId: name,
    method: route[0].toLowerCase() as RouteConfig["method"],
    path: route[1],
    tags: [tag],
    description: `${description} Needs the ${role} role.`,
    request: {
      params,
      ...(hasBody(operation)
        ? { body: { required: true, content: { "application/json": { schema: rest } } } }
        : { query: rest }),
      ...(bytes === "request" && { body: { required: true, content: FILE } }),
      ...("idempotency_key" in input.shape && {
        headers: z.object({ "idempotency-key": z.string().optional() }),
      }),
    },
    responses: {
      200:
        bytes === "response"
          ? { description: "The file.", content: FILE }
          : json("The result.", output),
      ...(mayConflict && {
        409: json("Another agent holds a path, or a refusal.", z.union([output, refusal])),
      }),
      default: json("A refusal, which stored nothing.", refusal),
    },
  };
}

/** Made by the build and served as a file, because it takes more CPU than a request has. */
export function openApiDocument(): object {
  const app = new OpenAPIHono();
  app.openAPIRegistry.registerComponent("securitySchemes", "key", {
    type: "http",
    scheme: "bearer",
  });
  for (const [tag, group] of Object.entries(operationGroups)) {
    for (const operation of group) app.openAPIRegistry.registerPath(routeOf(operation, tag));
  }
  return app.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Agent Mail", version: VERSION },
    security: [{ key: [] }],
  });
}
