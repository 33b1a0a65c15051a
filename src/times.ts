const EARLIEST = Date.UTC(2000, 0, 1);
const LATEST = Date.UTC(2200, 0, 1);
const ISO_TIME = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?( ?Z| ?[+-]\d\d:?\d\d)?)?$/i;

/** An ISO time in UTC, from epoch milliseconds or ISO text. Text with no zone is taken as UTC. */
export function isoTime(value: unknown): string | undefined {
  const match = typeof value === 'string' ? ISO_TIME.exec(value) : null;
  const time = match ? Date.parse(match[1] || match[0].length === 10 ? match[0] : `${match[0]}Z`) : value;
  return typeof time === 'number' && time >= EARLIEST && time < LATEST
    ? new Date(time).toISOString()
    : undefined;
}

export function dayOf(time: string): string {
  return time.slice(0, 10);
}

export function minuteOf(time: string): string {
  return `${dayOf(time)} ${time.slice(11, 16)} UTC`;
}
