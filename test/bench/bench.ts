import { type Comparison, compare, type Load, type Pace, runRound, type Side } from "./measure.ts";
import { AGENTS, Project } from "./project.ts";
import { Prose } from "./prose.ts";
import type { Random } from "./random.ts";
import type { Report } from "./report.ts";
import {
  type Metered,
  type Product,
  type Server,
  startFloor,
  startMetered,
  startProduct,
} from "./servers.ts";

/** What each file in suites/ exports as `run`. It throws on a wrong answer, and on nothing else. */
export type Suite = (bench: Bench) => Promise<void>;

// Short rounds keep the sides close together in time. An odd number has a middle.
export const FULL_PACE: Pace = { rounds: 5, roundMs: 200 };
export const QUICK_PACE: Pace = { rounds: 3, roundMs: 50 };

/** What a suite is handed. The servers that it starts are stopped when it ends. */
export class Bench {
  readonly random: Random;
  readonly prose: Prose;
  readonly report: Report;
  /** A check that everything runs: a suite makes its large inputs a tenth of the size. */
  readonly quick: boolean;
  readonly #servers: Pick<Server, "stop">[] = [];

  constructor(random: Random, report: Report, quick: boolean) {
    this.random = random;
    this.prose = new Prose(random.fork("vocabulary"));
    this.report = report;
    this.quick = quick;
  }

  /** `vars` are the Worker's variables. */
  async startProduct(vars?: Record<string, string>): Promise<Product> {
    return this.#keep(await startProduct(vars));
  }

  async startMetered(): Promise<Metered> {
    return this.#keep(await startMetered());
  }

  async startFloor(): Promise<Server> {
    return this.#keep(await startFloor());
  }

  /** `key` must be its own slug. Projects with the same `stream` are given the same inputs. */
  async createProject(server: Server, key: string, stream = key): Promise<Project> {
    await server.createProject(key, AGENTS);
    await server.settle(key);
    return new Project(server, key, this.prose, this.random.fork(stream));
  }

  compare(subject: Side, baseline: Side, load: Load): Promise<Comparison> {
    return compare(subject, baseline, load, this.quick ? QUICK_PACE : FULL_PACE);
  }

  /** V8 optimises the code that all calls share only after thousands of them. */
  async practise(...sides: Side[]): Promise<void> {
    for (const side of sides) await runRound(side, 16, this.quick ? 100 : 2000);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.stop()));
  }

  #keep<Started extends Pick<Server, "stop">>(server: Started): Started {
    this.#servers.push(server);
    return server;
  }
}
