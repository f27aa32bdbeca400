import type { Operation } from "../../contract/operation.ts";
import { operations } from "../../contract/operations.ts";

/** What a program may rely on in each operation. A field inside another is written `outer.inner`. */
export type Surface = Record<
  string,
  { route: string; role: string; takes: string[]; needs: string[]; gives: string[] }
>;

function fieldsOf(schema, onlyRequired: boolean, prefix = ""): string[] {
  const inner = [schema.items ?? [], schema.anyOf ?? []].flat();
  const own = Object.keys(schema.properties ?? {}).filter(
    (name) => !onlyRequired || schema.required?.includes(name),
  );
  return [
    ...inner.flatMap((part) => fieldsOf(part, onlyRequired, prefix)),
    ...own.flatMap((name) => [
      prefix + name,
      ...fieldsOf(schema.properties[name], onlyRequired, `${prefix}${name}.`),
    ]),
  ];
}

export function surfaceOf(all: readonly Operation[]): Surface {
  return Object.fromEntries(
    all.map(({ name, route, routeForOne = route, role, input, output }) => {
      const taken = input.toJSONSchema({ io: "input", unrepresentable: "any" });
      const given = output.toJSONSchema({ unrepresentable: "any" });
      const [takes, needs] = [fieldsOf(taken, false), fieldsOf(taken, true)];
      const gives = fieldsOf(given, true);
      return [name, { route: routeForOne.join(" "), role, takes, needs, gives }];
    }),
  );
}

/** What would break a program that was written against `before`, and its manual. */
export function breaks(before: Surface, now: Surface): string[] {
  return Object.entries(before).flatMap(([name, was]) => {
    if (operations.some((each) => each.name === name && each.internal)) return [];
    const is = now[name];
    if (is?.route !== was.route || is.role !== was.role) return `${name} has gone or moved`;
    const only = (these: string[], those: string[], says: string) =>
      these.filter((field) => !those.includes(field)).map((field) => `${name} ${says} ${field}`);
    return [
      ...only(was.takes, is.takes, "no longer takes"),
      ...only(is.needs, was.needs, "now needs"),
      ...only(was.gives, is.gives, "may no longer give"),
    ];
  });
}
