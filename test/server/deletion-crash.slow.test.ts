import { expect, it } from "vitest";
import { outcomeOf, PatientClient } from "../faults/patient-client.ts";
import { crash } from "../faults/workerd.ts";
import { ownServer } from "../support/shared-server.ts";

const server = await ownServer();
const client = new PatientClient(server);

/** The storm deletes one project at a time, and so seldom hits the moment at which one is emptied. */
async function deleteManyAndCrash(round: number): Promise<void> {
  const slugs = Array.from({ length: 15 }, (_, index) => `doomed-${round}-${index}`);
  await Promise.all(slugs.map((slug) => new PatientClient(server, slug).join("ada")));
  let deletions: Promise<string>[] = [];
  await crash(server, () => {
    deletions = slugs.map((project_key) =>
      outcomeOf(client.api.call("delete_project", { project_key })),
    );
    // Once one is done, the others are at every stage.
    return Promise.race(deletions);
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
  for (const round of [1, 2, 3, 4]) await deleteManyAndCrash(round);

  await expect.poll(listedButNotWhole, { timeout: 15_000 }).toEqual([]);
});
