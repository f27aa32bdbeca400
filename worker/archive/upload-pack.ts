import { logFailure } from "../../common/log.ts";
import type { ProjectRecord } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import {
  type ArchiveAnswers,
  type ArchiveReply,
  type ArchiveRequest,
  type Plan,
  READ_LEASE_MS,
} from "../../durable-objects/project/archive/requests.ts";
import { ARCHIVE_BRANCH } from "../../git/archive-format.ts";
import { joinPacks, type Slice, streamOf } from "../../git/pack.ts";
import { withProject } from "../project/stub.ts";
import { bands, FLUSH, inBand, pktLine } from "./pkt-line.ts";
import type { FetchRequest } from "./request.ts";

// Git's protocol version 0, which every client falls back to. With one branch, version 2 would
// only add a round trip.

const REF = `refs/heads/${ARCHIVE_BRANCH}`;
const CAPABILITIES = [
  "multi_ack_detailed",
  "no-done",
  // Without this, git shows its own progress even under --quiet.
  "no-progress",
  "thin-pack",
  "side-band-64k",
  "allow-reachable-sha1-in-want",
  `symref=HEAD:${REF}`,
  "agent=agent-mail",
].join(" ");

/** Early enough that the last slice begun under a lease has most of the lease left. */
const RENEW_AFTER_MS = READ_LEASE_MS / 6;

export interface Repository {
  env: Env;
  project: ProjectRecord;
}

async function ask<Request extends ArchiveRequest>(
  { env, project }: Repository,
  request: Request,
): Promise<ArchiveAnswers[Request["kind"]]> {
  const reply = await withProject<ArchiveReply>(env, project, (stub) =>
    stub.archive(project, request),
  );
  if ("error" in reply) throw MailError.from(reply.error);
  return reply.answer as ArchiveAnswers[Request["kind"]];
}

/** Brings the archive up to date first, so that no clone is silently stale. */
export async function advertise(repository: Repository): Promise<string> {
  const head = await ask(repository, { kind: "head" });
  const refs = pktLine(`${head} HEAD\0${CAPABILITIES}`) + pktLine(`${head} ${REF}`);
  return pktLine("# service=git-upload-pack") + FLUSH + refs + FLUSH;
}

/** A slow clone asks again as it goes, which renews its lease and follows any merge. */
async function* slicesOf(repository: Repository, plan: Plan): AsyncGenerator<Slice> {
  const { generation, toByte } = plan;
  for (let { fromByte } = plan; fromByte < toByte; ) {
    const renewAtMs = Date.now() + RENEW_AFTER_MS;
    const slices = await ask(repository, { kind: "slices", generation, fromByte, toByte });
    if (slices.length === 0) throw new Error(`No pack holds byte ${fromByte}.`);
    for (const slice of slices) {
      yield slice;
      fromByte += slice.length;
      if (Date.now() >= renewAtMs) break;
    }
  }
}

async function* withPack(
  repository: Repository,
  plan: Plan,
  acknowledgements: string,
  banded: boolean,
): AsyncGenerator<Uint8Array> {
  yield Buffer.from(acknowledgements);
  const pack = joinPacks(repository.env.ARCHIVE, plan.objects, slicesOf(repository, plan));
  if (!banded) return yield* pack;
  try {
    for await (const chunk of pack) yield inBand(bands.pack, chunk);
    yield Buffer.from(FLUSH);
  } catch (error) {
    // The status line is long gone, so the refusal goes where git will print it.
    logFailure("archive.read_failed", error);
    const message = "UNAVAILABLE: The archive could not be read to its end. Try again shortly.\n";
    yield inBand(bands.error, Buffer.from(message));
  }
}

/** Answers one round. History is a straight line, so one commit in common ends the search. */
export async function uploadPack(
  repository: Repository,
  { wants, haves, capabilities, done }: FetchRequest,
): Promise<string | ReadableStream<Uint8Array>> {
  // Before a large request, git sends an empty one to see whether its key is accepted.
  if (wants.length === 0) return "";
  const thin = capabilities.has("thin-pack");
  const plan = await ask(repository, { kind: "plan", wants, haves, thin });
  const { common } = plan;
  let acknowledgements = pktLine(common ? `ACK ${common}` : "NAK");
  if (!done) {
    if (!common || !capabilities.has("multi_ack_detailed")) return acknowledgements;
    const ready = [`ACK ${common} common`, `ACK ${common} ready`, "NAK"].map(pktLine).join("");
    if (!capabilities.has("no-done")) return ready;
    acknowledgements = ready + acknowledgements;
  }
  const banded = capabilities.has("side-band-64k");
  return streamOf(withPack(repository, plan, acknowledgements, banded));
}
