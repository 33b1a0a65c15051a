const EARLIEST = Date.UTC(2000, 0, 1);
const LATEST = Date.UTC(2200, 0, 1);
/** How Cursor writes nearly every time. Those need no parsing. */
const NORMAL_TIME =
  /^20\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
const ISO_TIME = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?( ?Z| ?[+-]\d\d:?\d\d)?)?$/i;

/** An ISO time in UTC, from epoch milliseconds or ISO text. Text with no zone is taken as UTC. */
export function isoTime(value: unknown): string | undefined {
  if (typeof value === 'string' && NORMAL_TIME.test(value)) return value;
  const match = typeof value === 'string' ? ISO_TIME.exec(value) : null;
  const time = match ? Date.parse(match[1] || match[0].length === 10 ? match[0] : `${match[0]}Z`) : value;
  return typeof time === 'number' && time >= EARLIEST && time < LATEST
    ? new Date(time).toISOString()
    : undefined;
}

export function formatDay(time: string): string {
  return time.slice(0, 10);
}

export function formatMinute(time: string): string {
  return `${formatDay(time)} ${time.slice(11, 16)} UTC`;
}
