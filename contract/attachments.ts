import { z } from "zod";
import { inParts, quotation } from "./brief.ts";
import { inProject, label, limited } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const sha256 = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[0-9a-f]{64}$/, "must be the 64 hex digits that the upload gave");

const fileName = label
  .min(1)
  .regex(/^(?!\.\.?$)[^/\\\p{Cc}]+$/u, "must be a file's name, without its folder");
const mediaType = label.regex(/^[\w.+-]+\/[\w.+-]+$/, "must look like text/plain");

export const attachment = z.object({
  name: fileName,
  media_type: mediaType,
  bytes: z.int().min(0),
  sha256,
});
export type Attachment = z.output<typeof attachment>;

/** A file to attach: an earlier upload, or a small file's content. */
const attaching = z
  .object({
    name: fileName,
    media_type: mediaType.optional(),
    sha256: sha256.optional(),
    text: z.string().optional(),
    base64: z
      .string()
      .overwrite((text) => text.replace(/\s+/g, ""))
      .regex(/^[A-Za-z0-9+/_-]*={0,2}$/, "must be base64")
      .optional(),
  })
  .refine(
    ({ sha256, text, base64 }) =>
      [sha256, text, base64].filter((form) => form !== undefined).length === 1,
    "needs exactly one of sha256, text and base64",
  );
export type Attaching = z.output<typeof attaching>;

export const attachingList = limited(z.array(attaching), "attachments").optional();

const blob = z.object({ sha256, bytes: z.int() });

export const uploadAttachment = defineOperation({
  name: "upload_attachment",
  description:
    "Store the request's body, to attach by its sha256. An upload that no message takes within a day is deleted.",
  listed: "never",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/attachments"],
  duringRestore: true,
  bytes: "request",
  input: { ...inProject, sha256: sha256.optional().describe("Refuses content with another hash.") },
  output: blob,
});

export const downloadAttachment = defineOperation({
  name: "download_attachment",
  description: "Stream an attachment's bytes, always as a download and never as a page.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/attachments/{sha256}"],
  bytes: "response",
  input: { ...inProject, sha256 },
  output: blob,
});

export const getAttachment = defineOperation({
  name: "get_attachment",
  description: "Read an attachment of up to 1 MB.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/attachments/{sha256}/content"],
  readInParts: true,
  ignored: ["agent_name"],
  input: { ...inProject, sha256 },
  output: blob.extend({ text: z.string().optional(), base64: z.string().optional() }),
  brief: ({ bytes, sha256, text, base64 = "" }, { part }) => [
    `${bytes} bytes${text === undefined ? ", as base64" : ""}:`,
    inParts(quotation(text ?? base64), part, `get_attachment sha256=${sha256}`),
  ],
});
