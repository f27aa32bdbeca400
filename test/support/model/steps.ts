import * as fc from "fast-check";

/** A step's name and arguments, from a table that gives each step's weight and then its fields. */
export function anyStep(steps) {
  return fc.oneof(
    ...Object.entries(steps).map(([name, [weight, fields]]) => ({
      weight,
      arbitrary: fc.tuple(fc.constant(name), fc.record(fields)),
    })),
  );
}
