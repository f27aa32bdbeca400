import { expect, it } from "vitest";
import { operations } from "../../contract/operations.ts";
import { client, projectWith, root } from "../support/api.ts";

it("describes every operation in OpenAPI, with the fixed routes among them", async () => {
  const { openapi, paths } = await (await client().http("/openapi.json")).json();
  const described = Object.values(paths).flatMap((methods) => Object.values(methods));

  expect(openapi).toBe("3.1.0");
  expect(described.map(({ operationId }) => operationId).sort()).toEqual(
    operations.map(({ name }) => name).sort(),
  );
  expect(paths).toMatchObject({
    "/v1/keys": { post: {} },
    "/v1/keys/{id}": { delete: {} },
    "/v1/projects": { post: {} },
    "/v1/projects/{project}/messages": { post: {} },
    "/v1/projects/{project}/messages/batch": { post: {} },
    "/v1/projects/{project}/agents/{agent}/inbox": { get: {} },
  });
  for (const [path, methods] of Object.entries(paths)) {
    for (const { parameters = [] } of Object.values(methods)) {
      const declared = parameters.filter((parameter) => parameter.in === "path");
      expect(declared.map(({ name, required }) => required && `{${name}}`)).toEqual(
        path.match(/\{\w+\}/g) ?? [],
      );
    }
  }
});

it("serves a /docs page that loads nothing from elsewhere", async () => {
  const response = await client().http("/docs");
  const page = await response.text();

  expect(response.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(page).not.toMatch(/<script|<link|src=|href="http/);
  for (const { name } of operations) expect(page).toContain(name);
});

it("gives every refusal one shape and a fitting status", async () => {
  const { shared, slug } = await projectWith("ada");
  const outcome = async (path, body) => {
    const response = await shared.http(path, body === undefined ? {} : { method: "POST", body });
    const { error } = await response.json();
    expect(Object.keys(error)).toEqual(["code", "message", "retryable", "details"]);
    return [response.status, error.code];
  };
  const project = `/v1/projects/${slug}`;

  expect(await outcome("/v1/nothing")).toEqual([404, "NOT_FOUND"]);
  expect(await outcome("/v1/projects/%E0%A4%A/agents")).toEqual([404, "NOT_FOUND"]);
  expect(await outcome(`${project}/messages/abc`)).toEqual([400, "INVALID_ARGUMENT"]);
  expect(await outcome(`${project}/agents/ada/inbox?limit=0`)).toEqual([400, "INVALID_ARGUMENT"]);
  expect(await outcome(`${project}/agents/ada/inbox?unread=1`)).toEqual([400, "INVALID_ARGUMENT"]);
  for (const body of [
    "{oops",
    "[]",
    '{"project_key":"other"}',
    '{"project_key":{"toString":1}}',
    new Uint8Array([0xff, 0xfe]),
  ]) {
    expect(await outcome(`${project}/messages`, body)).toEqual([400, "INVALID_ARGUMENT"]);
  }
});

it("reads a body saved with a byte order mark and CRLF", async () => {
  const body = '\ufeff{\r\n  "human_key": "saved"\r\n}\r\n';

  expect(await (await root.http("/v1/projects/", { method: "POST", body })).json()).toMatchObject({
    slug: "saved",
  });
});
