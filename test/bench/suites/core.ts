// The everyday calls, each beside the floor.
import type { Bench } from "../bench.ts";
import { type Transport, transports } from "../client.ts";
import type { Comparison, Load, Side } from "../measure.ts";
import { LARGE, type Project } from "../project.ts";
import { atLeast, type Target } from "../report.ts";

/** The same project on the product and on the floor. */
type Pair = readonly [Project, Project];
type Workload = (project: Project, transport: Transport) => Side;

/** For small sends and inbox reads by 16 clients. */
const EVERYDAY = atLeast(0.85);
const LARGE_INBOX = atLeast(0.7);
const LARGE_SEND = atLeast(0.35);
const BATCH = atLeast(2);
const LABELS = ["Call", "Transport", "Clients"];

export async function run(bench: Bench): Promise<void> {
  const servers = [await bench.startProduct(), await bench.startFloor()] as const;

  async function createPair(key: string): Promise<Pair> {
    const [product, floor] = servers;
    return [await bench.createProject(product, key), await bench.createProject(floor, key)];
  }

  function measure(pair: Pair, work: Workload, via: Transport, load: Load): Promise<Comparison> {
    return bench.compare(work(pair[0], via), work(pair[1], via), load);
  }

  const read = await createPair("read");
  const written = await createPair("written");
  for (const project of read) await project.fill(1000);

  const everyday: [string, Pair, Workload, Target?][] = [
    ["send", written, (project, via) => project.sends(via), EVERYDAY],
    ["inbox", read, (project, via) => project.inboxReads(via), EVERYDAY],
    ["search", read, (project, via) => project.searches(via, "common")],
    ["reserve+release", written, (project, via) => project.reservations(via)],
  ];
  for (const via of transports) {
    await bench.practise(...written.map((project) => project.sends(via)));
    await bench.practise(...read.map((project) => project.inboxReads(via)));
  }
  const addEveryday = bench.report.rates("Messages of about 40 words", LABELS, "Calls", "Floor");
  for (const [name, pair, work, target] of everyday) {
    for (const via of transports) {
      for (const clients of [1, 16]) {
        const measured = await measure(pair, work, via, { clients });
        addEveryday([name, via, clients], measured, clients > 1 ? target : undefined);
      }
    }
  }

  const title = "Batches of 100, beside the floor's single sends";
  const addBatches = bench.report.rates(title, LABELS, "Messages", "Floor");
  for (const via of transports) {
    const batches = await bench.compare(written[0].batches(via), written[1].sends(via), {
      clients: 16,
    });
    addBatches(["send batch", via, 16], batches, BATCH);
  }
  for (const project of written) await project.audit();

  const long = await createPair("long");
  for (const project of long) await project.fill(300, LARGE);
  const large: [string, Workload, Target][] = [
    ["inbox with bodies", (project, via) => project.inboxReads(via, true), LARGE_INBOX],
    ["send", (project, via) => project.sends(via, LARGE), LARGE_SEND],
  ];
  const addLarge = bench.report.rates("Messages of about 20 KB", LABELS, "Calls", "Floor");
  for (const [name, work, target] of large) {
    for (const via of transports) {
      // A round's requests and answers are all held in memory.
      addLarge([name, via, 16], await measure(long, work, via, { clients: 16, most: 200 }), target);
    }
  }
  for (const project of long) await project.audit();
}
