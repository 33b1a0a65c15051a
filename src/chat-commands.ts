import type { Event, Step } from './chat.js';
import { listSteps } from './chat-events.js';

const LONGEST = 20_000;

const GIT_COMMIT = /\bgit(?: +-[cC] +\S+)* +commit\b/;
/** The first line of `-m "…"`, also where that is `"$(cat <<'EOF'` or PowerShell's `@"`. */
const SUBJECT =
  /\bcommit\b[^\n]*? (?:(?:-[a-z]*m|--message)[ =]?(?:"\$\(cat <<-?['"]?\w+['"]?\s+|@['"]\s+)|-F ?- <<-?['"]?\w+['"]?\s+)(.+)|\bcommit\b[^\n]*? (?:-[a-z]*m|--message)[ =]?(?:"((?:[^"\\\n]|\\.)+)|'([^'\n]+))/g;

/** The commits that a step made, as far as its command and its output tell. */
export function readCommit({ call, result }: Step): { hashes: string[]; subjects: string[] } | undefined {
  if (call.tool !== 'shell' || !GIT_COMMIT.test(call.subject)) return undefined;
  // As in `[main 1a2b3c4] Subject`. It counts even if a push after it failed.
  const hashes = result?.output.match(/(?<=^\[[^\]\n]+ )[\da-f]{7,64}(?=\] )/gm) ?? [];
  const isDone = hashes.length > 0 || (result?.status ?? 'ok') === 'ok';
  const subjects = Array.from(call.subject.slice(0, LONGEST).matchAll(SUBJECT), (match) =>
    match.slice(1).find(Boolean)!,
  );
  return isDone ? { hashes, subjects } : undefined;
}

export function listCommitSubjects(events: Event[]): string[] {
  return [...new Set(listSteps(events).flatMap((step) => readCommit(step)?.subjects ?? []))];
}
