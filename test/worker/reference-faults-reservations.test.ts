import { expect, it } from "vitest";
import { advanceSeconds, ids, projectWith, range, refused } from "../support/api.ts";

// Faults 1 to 10 of the 27 seen in mcp_agent_mail 0.3.0.

async function conflicts({ ada, bo }, held, wanted) {
  await ada.reserve([held].flat());
  const { granted } = await bo.reserve([wanted]);
  for (const agent of [ada, bo]) await agent.release();
  return granted.length === 0;
}

it("1: gives an exclusive path to one agent only", async () => {
  const { ada, bo, call } = await projectWith("ada", "bo");
  await ada.reserve(["a"]);

  expect(await bo.reserve(["a"])).toMatchObject({ granted: [], code: "FILE_RESERVATION_CONFLICT" });
  expect((await call("list_file_reservations")).result).toMatchObject([{ agent: "ada" }]);
  expect(await ada.call("check_file_reservations", { paths: ["a"] })).toEqual({ conflicts: [] });
});

it("2: finds an overlap whichever side has the wildcard", async () => {
  const project = await projectWith("ada", "bo");
  const pairs = [
    ...["src/**", "src", "**", `${project.path}/src/a.ts`].map((wanted) => ["src/a.ts", wanted]),
    ["src/api/*.ts", "src/**"],
    ["src/*.ts", "src/a*"],
    ["src/**", "**/*.ts"],
    ["src/*.{ts,js}", "src/a.ts"],
  ];

  for (const pair of pairs) expect(await conflicts(project, ...pair), `${pair}`).toBe(true);
});

it("3: sees that any pattern overlaps itself", async () => {
  const project = await projectWith("ada", "bo");

  for (const path of ["app/[id]/page.tsx", "./src/a.ts", "#a", "tool://x"]) {
    expect(await conflicts(project, [path, "other.ts"], path), path).toBe(true);
  }
});

it("4: keeps a root file apart from its namesake in a folder", async () => {
  expect(await conflicts(await projectWith("ada", "bo"), "/README.md", "docs/README.md")).toBe(
    false,
  );
});

it("5: stores nothing of a request with a bad pattern", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  for (const paths of [["!"], ["ok.ts", ""]]) await refused(ada.reserve(paths), "INVALID_ARGUMENT");

  expect(ids((await bo.reserve(["ok.ts"])).granted)).toEqual([1]);
});

it("6: counts any call as activity, and keeps a quiet holder's reservation", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  await ada.reserve(["a.ts"], { ttl_seconds: 86_400 });
  const force = () => bo.call("force_release_file_reservation", { file_reservation_id: 1 });
  const calls = [() => ada.reserve(["b.ts"]), () => ada.call("renew_file_reservations"), ada.inbox];

  for (const index of range(calls.length)) {
    advanceSeconds(3000);
    expect((await bo.reserve(["a.ts"])).granted).toEqual([]);
    await calls[index]();
    await refused(force(), "RESERVATION_ACTIVE", "recent activity");
  }
});

it("7: does not read an empty list as everything", async () => {
  const { ada } = await projectWith("ada");
  await ada.reserve(["a.ts"]);

  await refused(ada.release({ paths: [] }), "INVALID_ARGUMENT", "cannot be empty");
  expect((await ada.release()).released).toBe(1);
});

it("8: delivers mail whatever paths are reserved", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  await ada.reserve(["agents/**", "messages/**"]);
  const { id } = await bo.send(["ada"]);

  expect(ids(await ada.inbox())).toEqual([id]);
});

it("9: answers the guard's question for any case of a name, and for a file in a folder", async () => {
  const project = await projectWith("BlueLake", "bo");
  await project.BlueLake.reserve(["src"]);
  const check = (name) =>
    project.as(name).call("check_file_reservations", { paths: ["src/a.ts"], literal: true });

  expect((await check("bluelake")).conflicts).toEqual([]);
  expect((await check("bo")).conflicts).toMatchObject([{ holders: [{ agent: "BlueLake" }] }]);
});

it("10: renews only a build slot that is held, and shows its holder to a shared request", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  const paths = ["tool://build"];
  await ada.reserve(paths);

  expect(await bo.call("renew_file_reservations", { paths })).toMatchObject({
    renewed: 0,
    skipped: [{ reason: "not yours" }],
  });
  expect((await bo.reserve(paths, { exclusive: false })).conflicts).toMatchObject([
    { holders: [{ agent: "ada" }] },
  ]);
});
