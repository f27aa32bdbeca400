import { existsSync, readFileSync, statSync } from "node:fs";
import { access, chmod, constants, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { destinationOf, isInside } from "../checkout/disk.ts";
import { CliError } from "../system/exit.ts";
import { replaceFile } from "../system/files.ts";
import { decodeText } from "../system/text.ts";

const BOM = "\uFEFF";

/** A text file of the checkout. Saving keeps its links, its mode and its byte order mark. */
export class ProjectFile {
  readonly path: string;
  /** Undefined if the file does not exist. */
  readonly text: string | undefined;
  readonly #bom: string = "";

  constructor(top: string, name: string) {
    this.path = destinationOf(join(top, name));
    // A repository must not be able to steer a write to the person's other files.
    if (!isInside(top, this.path))
      throw new CliError(`it links to ${this.path}, outside the checkout`);
    if (!existsSync(this.path)) return;
    const bytes = readFileSync(this.path);
    this.text = decodeText(bytes, "it");
    this.#bom = bytes.toString("utf8", 0, 3) === BOM ? BOM : "";
  }

  async save(text: string): Promise<void> {
    if (this.text === undefined) {
      await mkdir(dirname(this.path), { recursive: true });
      return replaceFile(this.path, text);
    }
    // Replacing a file would get round its being read-only.
    await access(this.path, constants.W_OK);
    const { mode } = statSync(this.path);
    await replaceFile(this.path, this.#bom + text, mode);
    await chmod(this.path, mode);
  }
}
