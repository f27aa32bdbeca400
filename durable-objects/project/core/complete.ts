/**
 * `Shape` with no field left out, though one may be undefined. Code that copies a whole record uses
 * it, so that a new optional field fails to compile there instead of being dropped.
 */
export type Complete<Shape> = { [Field in keyof Required<Shape>]: Shape[Field] };
