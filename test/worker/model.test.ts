import * as fc from "fast-check";
import { expect, it } from "vitest";
import { profile } from "../support/api.ts";
import { projectWithReceiver } from "../support/mock-receiver.ts";
import { THREADS } from "../support/model/mail.ts";
import { PATTERNS } from "../support/model/reservations.ts";
import { anyStep } from "../support/model/steps.ts";
import { World } from "../support/model/world.ts";
import { seeded } from "../support/seed.ts";

const AGENTS = ["ada", "bo", "cy"];
const LATECOMER = "di";

const agent = fc.constantFrom(...AGENTS);
const seconds = fc.constantFrom(1, 2, 5, 30);
const importance = fc.constantFrom("low", "normal", "high", "urgent");
const queue = fc.constantFrom("first", "first", "second");
const thread = fc.constantFrom(...THREADS);
const paths = fc.uniqueArray(fc.constantFrom(...PATTERNS), { minLength: 1, maxLength: 2 });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
/** How far back from the newest of something to reach. */
const back = fc.constantFrom(0, 0, 0, 1, 1, 2, 5);
/** Now and then, someone other than the rightful agent. */
const intruder = fc.oneof({ weight: 6, arbitrary: fc.constant(undefined) }, agent);

function pick(list, steps) {
  return list.at(-1 - (steps % list.length));
}

function onClaim(operation, method) {
  return (world, { back, intruder, ...args }) => {
    const claim = pick(world.tasks.claims, back);
    if (!claim) return;
    const given = { ...args, agent_name: intruder ?? claim.worker, claim_id: claim.id };
    return world.write(operation, given, () => world.tasks[method](claim, given));
  };
}

function onTask(operation, method, likely) {
  return (world, { back, intruder }) => {
    const { tasks } = world.tasks;
    const task = pick(tasks.filter(likely), back) ?? pick(tasks, back);
    if (!task) return;
    const given = { agent_name: intruder ?? task.origin, task_id: task.id };
    return world.write(operation, given, () => world.tasks[method](given));
  };
}

function onReservations(operation, method) {
  return (world, given) => world.write(operation, given, () => world.reservations[method](given));
}

function marking(operation, state) {
  return (world, { back, intruder }) => {
    const message = pick(world.mail.messages, back);
    if (!message) return;
    const agent_name = intruder ?? [...message.states.keys(), message.from][0];
    return world.write(operation, { agent_name, message_id: message.id }, () => ({
      [state]: world.mail.mark(agent_name, message.id, state),
    }));
  };
}

const letter = { subject: "Subject", body_md: "Body" };

/** Each step's weight, its arguments, and how it is taken in the project and the model alike. */
const steps = {
  send: [
    4,
    {
      sender_name: agent,
      to: fc.uniqueArray(fc.constantFrom(...AGENTS, LATECOMER), { minLength: 1 }),
      importance,
      hold_seconds: maybe(seconds),
      thread_id: maybe(thread),
      pinned: maybe(fc.boolean()),
    },
    (world, args) =>
      world.write("send_message", { ...letter, ...args }, () => ({
        id: world.mail.post(args.sender_name, args.to, args).id,
      })),
  ],
  register: [
    1,
    { name: fc.constantFrom(...AGENTS, LATECOMER) },
    (world, { name }) =>
      world.write("register_agent", { ...profile, name }, () => {
        world.mail.register(name);
        return { name };
      }),
  ],
  read: [2, { back, intruder }, marking("mark_message_read", "read")],
  acknowledge: [2, { back, intruder }, marking("acknowledge_message", "acknowledged")],
  pin: [
    2,
    { back, agent_name: agent, pinned: fc.boolean() },
    (world, { back, ...args }) => {
      const message = pick(
        world.mail.messages.filter(({ isDraft }) => !isDraft),
        back,
      );
      if (!message) return;
      return world.write("pin_message", { ...args, message_id: message.id }, () => {
        world.mail.pin(message.id, args.pinned);
        return { pinned: args.pinned };
      });
    },
  ],
  search: [
    1,
    { from: agent, to: fc.constantFrom(...AGENTS, LATECOMER), thread },
    (world, filters) => world.search(filters),
  ],
  reserve: [
    7,
    {
      agent_name: agent,
      paths,
      exclusive: fc.constantFrom(true, true, false),
      ttl_seconds: seconds,
    },
    onReservations("file_reservation_paths", "reserve"),
  ],
  renew: [
    2,
    { agent_name: agent, paths: maybe(paths), extend_seconds: seconds },
    onReservations("renew_file_reservations", "renew"),
  ],
  release: [
    1,
    { agent_name: agent, paths: maybe(paths) },
    onReservations("release_file_reservations", "release"),
  ],
  transfer: [
    2,
    { agent_name: fc.constantFrom("ada", "bo"), paths: maybe(paths), to_agent: fc.constant("cy") },
    onReservations("transfer_file_reservations", "transfer"),
  ],
  enqueue: [
    7,
    {
      sender_name: agent,
      queue,
      importance,
      max_attempts: fc.constantFrom(1, 2, 3),
      delay_seconds: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, seconds),
      after: fc.oneof(fc.constant([]), fc.array(back, { maxLength: 2 })),
    },
    (world, { queue, after, ...args }) => {
      const depends_on = after.flatMap((steps) => pick(world.tasks.tasks, steps)?.id ?? []);
      const given = { ...letter, ...args, depends_on, to: [`queue:${queue}`] };
      return world.write("send_message", given, () => ({
        id: world.tasks.enqueue(args.sender_name, queue, given).id,
      }));
    },
  ],
  delayMail: [
    1,
    {
      sender_name: agent,
      to: agent.map((name) => [name]),
      importance,
      delay_seconds: seconds,
      thread_id: maybe(thread),
      pinned: maybe(fc.boolean()),
    },
    (world, args) =>
      world.write("send_message", { ...letter, ...args }, () => ({
        id: world.tasks.delayMail(args).id,
      })),
  ],
  claim: [
    7,
    { agent_name: agent, queue, lease_seconds: seconds },
    async (world, args) => {
      const { task } = await world.write("claim_task", args, () => world.tasks.claim(args));
      if (task) world.tasks.claims.at(-1).id = task.claim_id;
    },
  ],
  extend: [2, { back, intruder, lease_seconds: seconds }, onClaim("extend_claim", "extend")],
  finish: [
    5,
    { back, intruder, forward_to: maybe(queue.map((name) => `queue:${name}`)) },
    onClaim("finish_task", "finish"),
  ],
  fail: [
    3,
    {
      back,
      intruder,
      error: fc.constant("broken"),
      retry: fc.constantFrom(undefined, true, false),
    },
    onClaim("finish_task", "finish"),
  ],
  postpone: [1, { back, intruder, retry_in_seconds: seconds }, onClaim("finish_task", "finish")],
  cancel: [1, { back, intruder }, onTask("cancel_task", "cancel", () => true)],
  requeue: [
    1,
    { back, intruder },
    onTask("requeue_task", "requeue", ({ state }) => ["dead", "cancelled"].includes(state)),
  ],
  requeueDead: [
    1,
    { agent_name: agent, queue },
    (world, args) => world.write("requeue_dead_tasks", args, () => world.tasks.requeueDead(args)),
  ],
  retry: [
    2,
    { back },
    (world, { back }) => world.writes[0] && world.retry(pick(world.writes, back)),
  ],
  wait: [3, { ms: fc.constantFrom(1, 1000, 2000, 6000) }, (world, { ms }) => world.pass(ms)],
  waitForDeadline: [
    2,
    { earlyMs: fc.constantFrom(0, 0, 1) },
    (world, { earlyMs }) => {
      const ms = world.nextDeadlineMs - world.clock.nowMs - earlyMs;
      if (ms > 0 && Number.isFinite(ms)) world.pass(ms);
    },
  ],
  evict: [2, {}, (world) => world.evict()],
  alarm: [2, {}, (world) => world.runAlarm()],
  compare: [1, {}, (world) => world.compare()],
};

it("keeps mail, reservations and tasks as a plain model does, through evictions, alarms and a restore", async () => {
  const history = fc.array(anyStep(steps), { maxLength: 150, size: "max" });
  const agrees = fc.asyncProperty(history, async (taken) => {
    const project = await projectWithReceiver();
    const webhook = await project.add({ agent: "bo" });
    const world = new World(project, AGENTS);
    for (const [name, args] of taken) await steps[name][2](world, args);
    await world.compare();
    await world.compareRestored();

    const carried = (await webhook.payloads()).map(({ data }) => data.id);
    const inbox = await project.bo.inbox({ after_id: 0, limit: 1000 });
    expect([...new Set(carried)]).toEqual(inbox.map(({ id }) => id));
  });

  await fc.assert(agrees, seeded(25));
});
