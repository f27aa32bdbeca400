import { expect, it } from "vitest";
import { Random } from "../bench/random.ts";
import { type FakeClient, working } from "../support/fake-client.ts";
import { delayed, dropped, replaced, startProxy } from "../support/proxy.ts";
import { seeded } from "../support/seed.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY } from "../support/team.ts";
import { newWorkplace } from "../support/workplace.ts";

const server = await sharedServer();
/** Longer than the sidecar waits for an answer. */
const LATE = delayed(2500);
const FAULTS = [LATE, dropped, replaced(503, "text/plain", "Try again")];

/** Ends the turn, and is woken as often as it takes to read all of these. */
async function untilTold(session: FakeClient, words: string[]): Promise<void> {
  let read = "";
  const knowsAll = () => words.every((each) => read.includes(each));
  while (!knowsAll()) {
    const resumed = await session.hook("stop");
    const woken = resumed ? "" : (await session.run("idle")).stderr;
    read += resumed + woken;
    if (woken) read += await session.hook("prompt", { prompt: woken });
  }
}

it("tells of a freed file and a cancelled task although the answer came too late", async () => {
  const place = await newWorkplace(server);
  let lateAnswers = 0;
  const proxy = await startProxy(server.url, ({ answer }) =>
    answer.body.includes("is free now") && lateAnswers++ === 0 ? LATE : undefined,
  );
  const ada = await working(place, "Ada", { relayed: true, env: { AGENT_MAIL_URL: proxy.url } });
  const { id: task_id } = await place.mailAda("Review", { to: ["queue:review"] });
  await ada.mcp("claim_task", { queue: "review" });
  await place.reserve("Bo", ["a.ts"]);
  await ada.mayEdit("a.ts");
  await place.mail.call("cancel_task", { agent_name: "Bo", task_id });
  await place.mail.call("release_file_reservations", { agent_name: "Bo" });

  await untilTold(ada, ["a.ts is free now", "was cancelled"]);
  expect(lateAnswers).toBe(2);
});

it("loses no notice, place or report to one bad answer in ten and to kills", async () => {
  const { seed, numRuns: rounds } = seeded(4);
  const [network, fate] = [new Random(`network ${seed}`), new Random(`fate ${seed}`)];
  const place = await newWorkplace(server);
  const { mail, user, repo, reserve, mailAda } = place;
  let [isBad, spoiled] = [false, 0];
  const spoils = (oneIn: number) => isBad && network.below(oneIn) === 0 && ++spoiled > 0;
  const proxy = await startProxy(
    server.url,
    () => (spoils(10) ? FAULTS[network.below(FAULTS.length)] : undefined),
    (path) => spoils(path.endsWith("/changes") ? 3 : 30),
  );
  const sessions: FakeClient[] = [];
  for (const name of ["Cy", "Di", "Ed"]) {
    const cwd = `${repo} ${name}`;
    await user.git(repo, "worktree", "add", "--quiet", "-b", name, cwd);
    const env = { AGENT_MAIL_URL: proxy.url };
    sessions.push(await working(place, name, { cwd, env, relayed: true }));
  }
  const inLine = async () =>
    (await mail.call("list_reservation_waits", {})).result.map(({ agent }) => agent);
  const written: string[] = [];
  isBad = true;

  for (let round = 0; round < rounds; round += 1) {
    const [path, subject] = [`wanted-${round}.ts`, `Round ${round}`];
    await reserve("Bo", [path]);
    // While the server seems to be away, an edit goes unchecked and takes no place.
    for (const session of sessions) {
      await expect.poll(() => session.mayEdit(path), PATIENTLY).toContain("has reserved");
    }
    const done = sessions.map(async (session) => {
      await untilTold(session, [`${path} is free now`, subject]);
      const own = `${session.name}-${round}.ts`;
      await session.edit(own);
      written.push(own);
      // It ends its turn without using the file, which must then go to the next in line.
      while (await session.hook("stop"));
    });
    await expect
      .poll(async () => (await mail.call("list_sessions", {})).result, PATIENTLY)
      .toMatchObject(sessions.map(() => ({ presence: "idle" })));
    await Promise.all([
      sessions[fate.below(sessions.length)].killSidecar(),
      mail.call("release_file_reservations", { agent_name: "Bo" }),
      mailAda(subject, { to: sessions.map(({ name }) => name) }),
    ]);
    await Promise.all(done);
    await expect.poll(inLine, { timeout: 90_000 }).toEqual([]);
    for (const session of sessions) await session.hook("prompt", { prompt: "Go on." });
  }

  async function reported(): Promise<string[]> {
    const { changes = [] } = await mail.call("check_file_reservations", { paths: written });
    return changes.map(({ path }) => path).sort();
  }
  await expect.poll(reported, { timeout: 90_000 }).toEqual(written.toSorted());
  expect(spoiled).toBeGreaterThan(rounds);
  isBad = false;
}, 280_000);
