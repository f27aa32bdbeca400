import { expect, it } from "vitest";
import { projectWith, stopClock } from "../support/api.ts";
import { worstCases } from "../support/worst-cases.ts";

// How long each of these delays other callers is measured by `npm run bench -- worst-case`.

it.each(Object.keys(worstCases))(
  "does the costliest calls, or refuses them by name, with %s",
  async (state) => {
    stopClock();
    const { admin, slug } = await projectWith("ada", "bo");
    const call = (operation, args) => admin.rest(operation, { project_key: slug, ...args });
    const { prepare, attempts } = worstCases[state];
    await prepare(call);

    for (const [name, { operation, args, refusedBy }] of Object.entries(attempts)) {
      const outcome = await call(operation, args()).then(
        () => "done",
        (error) => error.details?.limit ?? error.message,
      );
      expect(outcome, name).toBe(refusedBy ?? "done");
    }
  },
  120_000,
);
