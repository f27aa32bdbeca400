// What webhooks cost a sender, and how soon a receiver hears.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createWebhook, deleteWebhook } from "../../../contract/webhooks.ts";
import { type Receiver, startReceiver } from "../../support/receiver.ts";
import type { Bench } from "../bench.ts";
import type { Side } from "../measure.ts";
import type { Project } from "../project.ts";
import { atLeast, atMost } from "../report.ts";

const SLOW_MS = 2000;
const SLOW_BESIDE = 5;

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const admin = server.client("REST", server.rootToken);
  const cleanUps: (() => Promise<void>)[] = [];

  async function receiverFor({ key: project_key }: Project, answerMs = 0): Promise<Receiver> {
    const receiver = await startReceiver();
    if (answerMs > 0) {
      receiver.answer = (response) => setTimeout(() => response.end(), answerMs).unref();
    }
    const { id } = await admin.call(createWebhook, { project_key, url: receiver.url });
    cleanUps.push(() => admin.call(deleteWebhook, { project_key, id }).then(receiver.stop));
    return receiver;
  }

  try {
    const plain = await bench.createProject(server, "plain");
    const slow = await bench.createProject(server, "slow");
    const quick = await bench.createProject(server, "quick");
    await bench.practise(plain.sends("REST"), slow.sends("REST"), quick.sends("REST"));
    const slowReceiver = await receiverFor(slow, SLOW_MS);
    const quickSends = delivered(quick, await receiverFor(quick));

    const labels = ["Receiver", "Clients"];
    const addSends = bench.report.rates("Sends with a webhook", labels, "Sends", "Without");
    for (const clients of [1, 16]) {
      const comparison = await bench.compare(slow.sends("REST"), plain.sends("REST"), { clients });
      addSends(["Takes 2 s", clients], comparison, atLeast(0.95));
    }
    assert.ok(slowReceiver.requests.length > 0);
    const all = await bench.compare(quickSends, plain.sends("REST"), { clients: 16, most: 200 });
    addSends(["Answers at once, timed until it has them all", 16], all);

    const alone = await bench.createProject(server, "alone");
    const beside = await bench.createProject(server, "beside");
    for (let count = 0; count < SLOW_BESIDE; count += 1) await receiverFor(beside, SLOW_MS);
    const besideSlow = heard(beside, await receiverFor(beside));
    const comparison = await bench.compare(besideSlow, heard(alone, await receiverFor(alone)), {
      clients: 1,
    });
    bench.report.costs("From a send's start to its arrival at a receiver", ["Beside"], "Alone")(
      [`${SLOW_BESIDE} slow receivers`],
      comparison,
      atMost(1.5),
    );
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Sends whose round lasts until the receiver has every one of them, in order. */
function delivered(project: Project, receiver: Receiver): Side {
  const sends = project.sends("REST");
  let sent = 0;
  return {
    next() {
      sent += 1;
      return sends.next();
    },
    async settle() {
      while (receiver.requests.length < sent) await sleep(1);
      const ids = receiver.requests.map(({ body }) => JSON.parse(body).data.id);
      assert.ok(ids.every((id, at) => id === ids[0] + at));
      await project.settle();
    },
  };
}

/** Sends that each last until the receiver has that message. */
function heard(project: Project, receiver: Receiver): Side {
  const sends = project.sends("REST");
  return {
    next() {
      const send = sends.next();
      return async () => {
        const arrival = new Promise((resolve) => {
          receiver.answer = (response) => resolve(response.end());
        });
        const [check] = await Promise.all([send(), arrival]);
        return check;
      };
    },
  };
}
