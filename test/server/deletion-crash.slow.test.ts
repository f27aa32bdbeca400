import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { outcomeOf, PatientClient } from "../faults/patient-client.ts";
import { crash } from "../faults/workerd.ts";
import { ownServer } from "../support/shared-server.ts";

const server = await ownServer();
const client = new PatientClient(server);

/** The storm deletes one project at a time, and so seldom hits the moment at which one is emptied. */
async function deleteManyAndCrash(delayMs: number): Promise<void> {
  const slugs = Array.from({ length: 15 }, (_, index) => `doomed-${delayMs}-${index}`);
  await Promise.all(slugs.map((slug) => new PatientClient(server, slug).join("ada")));
  let deletions: Promise<string>[] = [];
  await crash(server, () => {
    deletions = slugs.map((project_key) =>
      outcomeOf(client.api.call("delete_project", { project_key })),
    );
    return sleep(delayMs);
  });
  await Promise.all(deletions);
}

async function listedButNotWhole(): Promise<string[]> {
  const broken: string[] = [];
  for await (const { slug } of client.api.list("list_projects", {})) {
    const outcome = await outcomeOf(client.call("whois", { project_key: slug, agent_name: "ada" }));
    if (outcome !== "ok") broken.push(slug);
  }
  return broken;
}

it("leaves each project whole or gone when workerd is killed during many deletions", async () => {
  // The right moment depends on the machine, so the kills are spread out.
  for (const delayMs of [20, 45, 70, 95, 120, 150, 200, 300]) await deleteManyAndCrash(delayMs);

  await expect.poll(listedButNotWhole, { timeout: 15_000 }).toEqual([]);
});
