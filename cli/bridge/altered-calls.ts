import { StringDecoder } from "node:string_decoder";
import { alteredNumberIn } from "../../common/numbers.ts";

/**
 * The MCP library parses each request, which rounds a 64-bit id before the server could refuse it.
 * This reads the same lines just before the library does, and notes those that will be altered.
 */
export class AlteredCalls {
  readonly #problems = new Map<unknown, string>();
  readonly #decoder = new StringDecoder();
  #unfinished = "";

  readonly read = (chunk: Buffer): void => {
    const lines = this.#decoder.write(chunk).split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const problem = alteredNumberIn(line);
      try {
        if (problem) this.#problems.set(JSON.parse(line).id, problem);
      } catch {
        // The library says what is wrong with a line that is not JSON.
      }
    }
  };

  /** Gives a request's problem once. */
  take(id: unknown): string | undefined {
    const problem = this.#problems.get(id);
    this.#problems.delete(id);
    return problem;
  }
}
