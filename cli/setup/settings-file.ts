import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync } from "node:fs";
import { access, chmod, constants, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { destinationOf, isInside } from "../checkout/disk.ts";
import { CliError } from "../system/exit.ts";
import { replaceFile } from "../system/files.ts";
import { decodeText } from "../system/text.ts";

const BOM = "\uFEFF";

/** A text file of a person's. Saving keeps its links, its mode and its byte order mark. */
export class SettingsFile {
  /** Where it really is. */
  readonly path: string;
  /** Undefined if the file does not exist. */
  readonly text: string | undefined;
  readonly #bom: string = "";

  /** `top` is given for a checkout's file, which must not steer a write to the person's others. */
  constructor(path: string, top?: string) {
    this.path = destinationOf(path);
    if (top && !isInside(top, this.path)) {
      throw new CliError(`it links to ${this.path}, outside the checkout`);
    }
    if (!existsSync(this.path)) return;
    const bytes = readFileSync(this.path);
    this.text = decodeText(bytes, "it");
    this.#bom = bytes.toString("utf8", 0, 3) === BOM ? BOM : "";
  }

  /** Gives the outermost folder that had to be made. */
  async save(text: string): Promise<string | undefined> {
    if (this.text === undefined) {
      const made = await mkdir(dirname(this.path), { recursive: true });
      // Clients go on to keep their keys in some of these files.
      await replaceFile(this.path, text, 0o600);
      return made;
    }
    // Replacing a file would get round its being read-only.
    await access(this.path, constants.W_OK);
    const { mode } = statSync(this.path);
    await replaceFile(this.path, this.#bom + text, mode);
    await chmod(this.path, mode);
    return undefined;
  }

  /** Also removes the folders that this leaves empty, for as long as `isOurs` says that it may. */
  remove(isOurs: (folder: string) => boolean): void {
    rmSync(this.path);
    let folder = dirname(this.path);
    for (; isOurs(folder) && readdirSync(folder).length === 0; folder = dirname(folder)) {
      rmdirSync(folder);
    }
  }
}
