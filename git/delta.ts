const LONGEST_INSERT = 0x7f;
const LONGEST_COPY = 0xffffff;
/** A copy that spells out all four bytes of its offset and all three of its length. */
const COPY = 0xff;

/** Seven bits to a byte, lowest first. The high bit says that more follow. */
export function varint(number: number): number[] {
  return number < 0x80 ? [number] : [(number & 0x7f) | 0x80, ...varint(number >>> 7)];
}

function lowestFirst(number: number, bytes: number): number[] {
  return Array.from({ length: bytes }, (_, index) => (number >>> (8 * index)) & 0xff);
}

function* copy(from: number, to: number): Generator<Uint8Array> {
  for (let offset = from; offset < to; offset += LONGEST_COPY) {
    const length = Math.min(to - offset, LONGEST_COPY);
    const operands = [...lowestFirst(offset, 4), ...lowestFirst(length, 3)];
    // A zero byte is left out, and so is its bit in the instruction.
    const code = operands.reduce((bits, byte, index) => (byte ? bits : bits ^ (1 << index)), COPY);
    yield Uint8Array.of(code, ...operands.filter((byte) => byte !== 0));
  }
}

function* insert(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += LONGEST_INSERT) {
    const part = bytes.subarray(at, at + LONGEST_INSERT);
    yield Uint8Array.of(part.length);
    yield part;
  }
}

/**
 * Git's delta from `base` to `target`. It keeps their common start and end and replaces the
 * middle, which is all that a grown log file or a changed folder needs.
 */
export function deltaOf(base: Uint8Array, target: Uint8Array): Buffer {
  const shorter = Math.min(base.length, target.length);
  let start = 0;
  while (start < shorter && base[start] === target[start]) start += 1;
  let end = 0;
  while (end < shorter - start && base[base.length - end - 1] === target[target.length - end - 1]) {
    end += 1;
  }
  return Buffer.concat([
    Uint8Array.of(...varint(base.length), ...varint(target.length)),
    ...copy(0, start),
    ...insert(target.subarray(start, target.length - end)),
    ...copy(base.length - end, base.length),
  ]);
}
