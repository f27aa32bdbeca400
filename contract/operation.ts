import { z } from "zod";
import type { Role } from "./access.ts";
import type { Asked, Lines } from "./brief.ts";
import { label } from "./fields.ts";

type Route = readonly [method: "GET" | "POST" | "PUT" | "DELETE", path: string];

type Effect = "read" | "write" | "destroy";

interface Definition<
  Name extends string,
  Shape extends z.ZodRawShape,
  Output extends z.ZodType,
  Does extends Effect,
> {
  name: Name;
  /** Written for a model, which pays for every word on every turn. */
  description: string;
  /** Where MCP shows it: in the default list, under `?tools=all`, or nowhere (REST only). */
  listed: "core" | "all" | "never";
  /** Only our own command calls it, so it may change in any version, and the manual leaves it out. */
  internal?: boolean;
  /** The least role that may call it. */
  role: Role;
  /** `destroy` is a write that takes something from someone else. */
  effect: Does;
  /** `{project}` stands for `project_key`, `{agent}` for `agent_name`, others for themselves. */
  route: Route;
  /** A second route, for one item of those that `route` takes as a list. */
  routeForOne?: Route;
  /** The argument that names the agent acting. A key bound to an agent fills it in. */
  actor?: keyof Shape & string;
  /** The actor's name is only a wish: if it is off limits, the call acts as nobody. */
  actorIsHint?: boolean;
  /** Doing it twice is harmless, so it takes no idempotency key and leaves no receipt. */
  repeatable?: boolean;
  /** It answers only when every copy of the erased words is gone, on a retry too. */
  erases?: boolean;
  /** It may write while its project is being restored. */
  duringRestore?: boolean;
  /** Over MCP, its page is shown whole, as in mcp_agent_mail. Other pages are bare arrays. */
  showsWholePage?: boolean;
  /** The call makes its project, and its actor, if they are new. */
  creates?: readonly ("project" | "agent")[];
  /** Arguments of mcp_agent_mail that mean nothing here. They are accepted and dropped. */
  ignored?: readonly string[];
  /** Arguments that few calls need. Only the full list of tools shows them. */
  rare?: readonly (keyof Shape & string)[];
  /** Its brief answer may be long, so a brief connection adds the argument `part`. */
  readInParts?: boolean;
  /** Defaults that suit a model better, which a brief connection uses in place of the usual ones. */
  briefDefaults?: { readonly [Field in keyof Shape]?: unknown };
  /** Over REST, this body is the file itself and not JSON. */
  bytes?: "request" | "response";
  input: Shape;
  output: Output;
  /**
   * The answer on a brief connection: what the caller doesn't know yet, with the ids for its next
   * call. Warnings, a page's cursor and the unread notice are added after it.
   */
  brief?(result: z.output<Output>, asked: Asked<z.output<z.ZodObject<Shape>>>): Lines;
}

export interface Operation<
  Name extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodType = z.ZodType,
  Does extends Effect = Effect,
> extends Omit<Definition<Name, z.ZodRawShape, Output, Does>, "input" | "brief"> {
  input: Input;
  brief?(result: z.output<Output>, asked: Asked<z.output<Input>>): Lines;
}

export type InputOf<Op extends Operation> = z.output<Op["input"]>;
/** What a caller writes, before defaults are filled in. */
export type ArgumentsOf<Op extends Operation> = z.input<Op["input"]>;
export type ResultOf<Op extends Operation> = z.output<Op["output"]>;

export const retrySafe = { idempotency_key: label.min(1).optional() };

/** Adds what all operations share: every write takes an `idempotency_key`. */
export function defineOperation<
  const Name extends string,
  Shape extends z.ZodRawShape,
  Output extends z.ZodType,
  Does extends Effect,
>(
  // An operation that MCP shows must have a brief view.
  definition: Definition<Name, Shape, Output, Does> & ({ listed: "never" } | { brief: unknown }),
): Operation<Name, z.ZodObject<Shape>, Output, Does> {
  const { input, effect, repeatable } = definition;
  const needsKey = effect !== "read" && !repeatable;
  return { ...definition, input: z.object(needsKey ? { ...input, ...retrySafe } : input) };
}

/** An operation that reads mail writes too when it is asked to mark it. */
export function writes({ effect }: Operation, input: Record<string, unknown>): boolean {
  return effect !== "read" || input.mark_read === true;
}

/** Whether a coding client may run it without asking its person. */
export function runsUnattended({ listed, effect, role }: Operation): boolean {
  return listed === "core" || (listed === "all" && effect !== "destroy" && role !== "admin");
}

export function returnsPage({ output }: Operation): boolean {
  return output instanceof z.ZodObject && "has_more" in output.shape;
}
