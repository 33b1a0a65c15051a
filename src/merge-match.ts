import type { Entry, Event } from './chat.js';
import { findPrompt, isLostRow, isMessage, listSteps } from './chat-events.js';
import { readable } from './chat-reading.js';
import { findCut, type Cut } from './chat-unfinished.js';
import { matchesWithheld } from './chat-withheld.js';
import { listLeaves } from './json.js';
import { getOrAdd } from './maps.js';
import type { PathMap } from './path-map.js';
import type { RedactRules } from './redact.js';
import { scrubText } from './redact-chat.js';
import { SECRET_MARKER } from './redact-marker.js';
import { TOKEN_KINDS } from './redact-tokens.js';
import { applyEdits } from './text.js';

/** How the newer side of two versions of one message stands to the older. */
export interface Match {
  growth: 'same' | 'grown' | 'shorter';
  /** Where the shorter text stops, if the longer says more. */
  cut?: Cut;
  /** Text on one side where the other has `[secret:…]`, with the kind. */
  secrets?: [value: string, kind: string][];
}

const SAME: Match = { growth: 'same' };
const GROWN: Match = { growth: 'grown' };
const SHORTER: Match = { growth: 'shorter' };
const MARKER_HERE = new RegExp(SECRET_MARKER.source, 'y');

/** Every workstation has the built-in rules, so their markers stand only for what those rules could remove. */
function findShape(kind: string): RegExp | undefined {
  if (TOKEN_KINDS.includes(kind)) return /^\S{16,}/;
  return ['password', 'key', 'authorization'].includes(kind) ? /^\S+/ : undefined;
}

/** Whether `text` is `masked` or goes on from it, where each secret marker stands for the text that it hid. */
function matchStart(masked: string, text: string): Match | undefined {
  const [first = '', ...rest] = masked.includes('[secret:') ? masked.split(SECRET_MARKER) : [masked];
  if (!text.startsWith(first)) return undefined;
  const secrets: Match['secrets'] = [];
  let position = first.length;
  for (let index = 0; index < rest.length; index += 2) {
    const [kind, literal] = [rest[index]!, rest[index + 1]!];
    MARKER_HERE.lastIndex = position;
    if (MARKER_HERE.test(text) && text.startsWith(literal, MARKER_HERE.lastIndex)) {
      position = MARKER_HERE.lastIndex + literal.length;
      continue;
    }
    const tail = text.length - literal.length;
    const endsAlike =
      index + 2 === rest.length &&
      tail > position &&
      text.endsWith(literal) &&
      (!literal || !text.slice(position, tail).includes('\n'));
    const anyEnd = endsAlike ? tail : text.indexOf(literal, position + 1);
    const shape = findShape(kind);
    const end = shape ? position + (shape.exec(text.slice(position, anyEnd))?.[0].length ?? 0) : anyEnd;
    if (anyEnd < 0 || end <= position || !text.startsWith(literal, end)) return undefined;
    secrets.push([text.slice(position, end), kind]);
    position = end + literal.length;
  }
  if (position === text.length) return { growth: 'same', secrets };
  return { growth: 'grown', secrets, cut: text.slice(position).trim() ? findCut(text, position) : undefined };
}

function describeEvent(event: Event, next: Event | undefined): string {
  if (event.type === 'tool_result') return '';
  if (event.type !== 'tool_call') {
    // What a `.txt` transcript once gave as thinking may now be read as a reply.
    return `${event.type === 'message' ? event.role : 'assistant'}:${event.text}\n`;
  }
  if (next?.type !== 'tool_result') return `${event.name}:${listLeaves(event.input).join('\n')}\n\n`;
  // The final line break is what keeps a finished call from matching a longer command.
  return `${event.tool}:${event.id ?? ''}:${event.subject}${next.status === 'running' ? '\n' : '\n\n'}`;
}

const descriptions = new WeakMap<Event[], string>();

/** What a message says. Ids of rows and times are left out, since Cursor rewrites them. */
export function describeEntry({ events }: Entry): string {
  let description = descriptions.get(events);
  if (description === undefined) {
    const parts = events.map((event, index) => describeEvent(event, events[index + 1]));
    description = parts.join('').slice(0, -1);
    descriptions.set(events, description);
  }
  return description;
}

/** Whether an earlier CAM archived this very prompt empty, cut at a tag that it quotes, or as the user's. */
export function wasMisread(old: Entry, now: Entry): boolean {
  const [before, after] = [findPrompt(old.events), findPrompt(now.events)];
  if (!before || !after) return false;
  // The command-line agent's messages have no ids, and only there did CAM itself take the tags off.
  if (old.store !== 'cli' || now.store !== 'cli') {
    return old.id === now.id && !before.text && after.text !== '';
  }
  if (before.text === after.text) return Boolean(after.byCursor && !before.byCursor);
  const tag = after.text.search(/<\/?user_query>/);
  const isShorter = before.text.length < after.text.length;
  return tag >= 0 && isShorter && before.text.startsWith(after.text.slice(0, tag).trim());
}

function countWithheld({ source }: Entry): number {
  return JSON.stringify(source).split('[withheld:').length - 1;
}

/** Compares messages with the archive's placeholders filled in, and both sides then normalised alike. */
export class Matcher {
  private readonly normalised = new Map<string, string>();

  constructor(
    private readonly rules: RedactRules,
    private readonly paths: PathMap,
    /** Where two archives meet, a message that either has withheld stays so. Against Cursor's, the archived one stays. */
    private readonly prefersWithheld = false,
  ) {}

  normalise(text: string): string {
    return getOrAdd(this.normalised, text, () => {
      const filled = applyEdits(text, this.paths.fill(text));
      return readable(scrubText(filled, this.rules, this.paths)).replace(/\\+/g, '/');
    });
  }

  matchTexts(old: string, now: string): Match | undefined {
    if (old === now) return SAME;
    const [a, b] = [this.normalise(old), this.normalise(now)];
    if ((a + b).includes('[withheld:') && matchesWithheld(a, b)) return SAME;
    const forward = this.withoutAllowed(matchStart(a, b));
    if (forward?.growth === 'same') return forward;
    const backward = this.withoutAllowed(matchStart(b, a));
    if (backward?.growth === 'same') return backward;
    return forward ?? (backward && { ...backward, growth: 'shorter' });
  }

  matchEntries(old: Entry, now: Entry): Match | undefined {
    if (isLostRow(old) || isLostRow(now)) return isLostRow(now) ? SAME : GROWN;
    const [before, after] = [describeEntry(old), describeEntry(now)];
    // Any text goes on from an empty one, so only the same row counts.
    if (before !== after && (!before || !after) && old.id !== now.id) return undefined;
    if (wasMisread(old, now)) return GROWN;
    const match = this.matchTexts(before, after);
    if (match?.growth !== 'same') return isMessage(old.events[0], 'user') ? undefined : match;
    if (this.prefersWithheld && countWithheld(now) > countWithheld(old)) return GROWN;
    const outcome = this.matchResults(old, now);
    return (
      outcome && { growth: outcome.growth, secrets: [...(match.secrets ?? []), ...(outcome.secrets ?? [])] }
    );
  }

  /** A marker that stands for an allowed value is from before that was allowed, and gives away no secret. */
  private withoutAllowed(match: Match | undefined): Match | undefined {
    return (
      match && {
        ...match,
        secrets: match.secrets?.filter(
          ([value, kind]) => kind === 'custom' || !this.rules.allow.includes(value),
        ),
      }
    );
  }

  /** For the same call on both sides. A result that Cursor pruned since is no difference. */
  private matchResults(old: Entry, now: Entry): Match | undefined {
    const [a, b] = [listSteps(old.events)[0], listSteps(now.events)[0]];
    if (!a?.result || !b?.result) return SAME;
    if (b.call.edits?.[0]?.hunks.length && !a.call.edits?.[0]?.hunks.length && !a.call.edits?.[0]?.withheld) {
      return GROWN;
    }
    if (b.call.plan?.built === 'changed' && !a.call.plan?.built) return GROWN;
    if (a.result.status === 'ok' && b.result.status === 'failed' && a.result.output === b.result.output) {
      return GROWN;
    }
    const match = this.matchTexts(a.result.output, b.result.output);
    if (match?.growth === 'shorter') return b.result.status === 'running' ? SHORTER : SAME;
    const isPruned = a.result.output.includes(b.result.output) || /prun|truncat|omit/i.test(b.result.output);
    const isRerun = a.call.tool === 'shell' && !isPruned;
    return match ?? (a.result.status === 'running' ? GROWN : isRerun ? undefined : SAME);
  }
}
