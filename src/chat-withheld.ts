import type { Chat, FileEdit, Tracks } from './chat.js';
import { plural } from './text.js';

/** Why a text stays out: whose file it is from, or who answered with it. */
export type WithheldReason = 'outside' | 'ignored' | 'mcp' | 'cam';

/** With the size of what it stands for: `[withheld:ignored] +3 -1`, or `[withheld:outside] 12 lines`. */
const WITHHELD_MARKER = /\[withheld:[a-z-]{1,20}\](?: \+\d+ -\d+| \d+ lines?)?/g;
const WHOLE_MARKER = /^\s*(\[withheld:[a-z-]{1,20}\]|\[secret:file\])(?: \+(\d+) -(\d+)| \d+ lines?)?\s*$/;

export function formatWithheld(
  reason: WithheldReason,
  size: { added: number; removed: number } | number,
): string {
  return `[withheld:${reason}] ${typeof size === 'number' ? plural(size, 'line') : `+${size.added} -${size.removed}`}`;
}

/** If the text is nothing but a marker, as a withheld or a secret file's is. */
export function parseWithheld(text: string): FileEdit['withheld'] {
  const [, marker, added = 0, removed = 0] = (text.length < 80 && WHOLE_MARKER.exec(text)) || [];
  return marker === undefined ? undefined : { marker, added: Number(added), removed: Number(removed) };
}

/** Whether two texts are the same, where a marker in either stands for any text in the other. */
export function matchesWithheld(a: string, b: string): boolean {
  const fits = (masked: string, text: string): boolean => {
    const [first = '', ...rest] = masked.split(WITHHELD_MARKER);
    const last = rest.pop();
    if (last === undefined || !text.startsWith(first) || !text.endsWith(last)) return false;
    let position = first.length;
    for (const part of rest) {
      position = text.indexOf(part, position);
      if (position < 0) return false;
      position += part.length;
    }
    return position <= text.length - last.length;
  };
  return fits(a, b) || fits(b, a);
}

/** What stands in the place of a forgotten turn. The key is a hash of its prompt, by which the next turn is still known. */
export const GAP_MARKER = /^\[forgotten:([\da-f]{12})\]$/;

export function readGapKey(turn: Tracks): string | undefined {
  const [prompt] = (turn.rows[0] ?? turn.lines[0])?.events ?? [];
  return prompt?.type === 'message' ? GAP_MARKER.exec(prompt.text)?.[1] : undefined;
}

/** The keys of the gaps that an edit or a compaction has dropped. */
export function listDroppedGaps({ dropped }: Chat): string[] {
  return dropped.flatMap((entry) => readGapKey({ rows: [entry], lines: [] }) ?? []);
}
