import { logFailure } from "../../../common/log.ts";
import { type Caller, nameKey } from "../../../contract/access.ts";
import { splitAddress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { NAME } from "../../../contract/fields.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import { parseProjectKey } from "../../../directory/project-key.ts";
import { projectsMeantBy } from "../../../directory/projects.ts";
import type { Purpose } from "../consent/links.ts";
import { callPeer } from "./protocol.ts";

declare module "../core/tx.ts" {
  interface CallTx {
    /** What other projects have said about the addresses that the call names there. */
    lookups: Lookups;
  }
}

/** Thrown by a rule that needs answers which `Lookups.ask` has yet to fetch. */
export const NEEDS_LOOKUP = Symbol("needs lookup");

export interface Found {
  name: string;
  /** Undefined if the address turned out to be in the sender's own project. */
  project: ProjectRecord | undefined;
  unconfirmed?: boolean;
}

export interface Wanted {
  sender: string;
  address: string;
  purpose: Purpose;
  /** That agent wrote first, or has approved the sender, so a key scoped to one project may answer. */
  invited: boolean;
}

function keyOf({ sender, address, purpose }: Wanted): string {
  return `${purpose} ${nameKey(sender)} ${address}`;
}

export function notConfirmed(address: string): string {
  return `The project of ${address} is not answering. It gets this when it is back, or you get a bounce.`;
}

function notFound(address: string, why: string): MailError {
  return new MailError(
    "RECIPIENT_NOT_FOUND",
    `Invalid recipient ${quoted(address)}: ${why}. Nothing was sent.`,
  );
}

/** One call's questions to other projects, and their answers. */
export class Lookups {
  /** The ids of the projects that have answered. */
  readonly answered = new Set<number>();
  readonly #results = new Map<string, Found | MailError>();
  readonly #wanted = new Map<string, Wanted>();

  want(wanted: Wanted): void {
    const key = keyOf(wanted);
    if (!this.#results.has(key)) this.#wanted.set(key, wanted);
  }

  requireAll(): void {
    enforceLimit("recipients", this.#wanted.size, "The mail for other projects");
    if (this.#wanted.size > 0) throw NEEDS_LOOKUP;
  }

  get(wanted: Wanted): Found {
    this.want(wanted);
    this.requireAll();
    const result = this.#results.get(keyOf(wanted)) as Found | MailError;
    if (result instanceof MailError) throw result;
    return result;
  }

  async ask(env: Env, source: ProjectRecord, caller: Caller): Promise<void> {
    const groups = Map.groupBy(
      this.#wanted.values(),
      ({ address }) => splitAddress(address).project ?? "",
    );
    enforceLimit("other_projects", groups.size, "The call");
    this.#wanted.clear();
    await Promise.all(
      Array.from(groups, async ([key, group]) => {
        const results = await this.#askProject(env, source, caller, key, group);
        for (const [wanted, result] of results) this.#results.set(keyOf(wanted), result);
      }),
    );
  }

  async #askProject(
    env: Env,
    source: ProjectRecord,
    caller: Caller,
    key: string,
    group: Wanted[],
  ): Promise<[Wanted, Found | MailError][]> {
    const each = (result: (name: string, wanted: Wanted, index: number) => Found | MailError) =>
      group.map((wanted, index): [Wanted, Found | MailError] => [
        wanted,
        result(splitAddress(wanted.address).name, wanted, index),
      ]);
    const [project, rival] = await projectsMeantBy(env, source.workspace, parseProjectKey(key));
    if (project?.id === source.id && !rival) return each((name) => ({ name, project: undefined }));
    const mayRead = caller.projectId === null;
    if (!mayRead && !group.every(({ invited }) => invited)) {
      const message = `This key is scoped to project '${source.slug}'. It can answer mail from another project, but not start it.`;
      return each(() => new MailError("FORBIDDEN", message));
    }
    const missing = (_: string, { address }: Wanted): MailError =>
      notFound(
        address,
        rival
          ? "two projects have that path, so use a slug"
          : "no such project in this workspace. Write Name@project, not an email address",
      );
    if (!project || rival) return each(missing);

    const questions = group.map(({ sender, address, purpose }) => ({
      sender,
      name: splitAddress(address).name,
      purpose,
      mayRead,
    }));
    const reply = await callPeer(env, project, { source, questions }).catch((error: unknown) => {
      logFailure("lookup.failed", error, { project: project.id });
    });
    if (reply && "gone" in reply) return each(missing);
    if (reply) this.answered.add(project.id);
    return each((name, { address }, index) => {
      const verdict = reply?.verdicts[index];
      if (verdict)
        return "error" in verdict ? MailError.from(verdict.error) : { name: verdict.name, project };
      return NAME.test(name)
        ? { name, project, unconfirmed: true }
        : notFound(address, "not an agent's name");
    });
  }
}
