const HOUR_MICROS = 3_600_000_000;

/** The times on one page are close together. Calling `toISOString` for each slows an inbox read by 4%. */
let lastHour = { number: Number.NaN, text: "" };

function digits(value: number, count: number): string {
  return String(Math.floor(value)).padStart(count, "0");
}

/** `2027-01-02T16:53:37.868256+00:00`, the form that mcp_agent_mail's clients parse. */
export function microsToTimestamp(micros: number): string {
  const number = Math.floor(micros / HOUR_MICROS);
  if (number !== lastHour.number) {
    const iso = new Date(number * 3_600_000).toISOString();
    lastHour = { number, text: iso.slice(0, iso.indexOf(":") + 1) };
  }
  const rest = micros - number * HOUR_MICROS;
  const [minutes, seconds] = [digits(rest / 60e6, 2), digits((rest / 1e6) % 60, 2)];
  // `join` gives a flat string. One made by `+` takes a whole page off JSON.stringify's fast path.
  return [lastHour.text, minutes, ":", seconds, ".", digits(rest % 1e6, 6), "+00:00"].join("");
}

export function toTimestamp(ms: number): string {
  return microsToTimestamp(ms * 1000);
}

export function toTimestampOrNull(ms: number | null): string | null {
  return ms === null ? null : toTimestamp(ms);
}

// A space stands for "+" in the offset, as that is what an unescaped query string makes of it.
const ISO_8601 =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))?(?:Z|([-+ ])(\d\d):?(\d\d)?)?)?$/i;

/** Reads ISO 8601 to the microsecond, which `Date` can't. No offset means UTC. NaN if invalid. */
export function timestampToMicros(text: string): number {
  const match = ISO_8601.exec(text);
  if (!match) return Number.NaN;
  const [
    ,
    date,
    time = "00:00",
    seconds = ":00",
    fraction = "",
    sign,
    hours = "00",
    minutes = "00",
  ] = match;
  // Date.parse rolls 30 February over into March.
  if (new Date(`${date}T00:00Z`).toJSON()?.slice(0, 10) !== date) return Number.NaN;
  const ms = Date.parse(`${date}T${time}${seconds}${sign === "-" ? "-" : "+"}${hours}:${minutes}`);
  return ms * 1000 + Number(fraction.padEnd(6, "0").slice(0, 6));
}
