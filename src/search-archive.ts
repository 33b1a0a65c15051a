import { nameChat, type Archive } from './archive.js';
import { parseChatFiles } from './archive-chat-files.js';
import type { Event, Step } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { listChanges, listEvents, listSteps, splitAtPrompts } from './chat-events.js';
import { readable } from './chat-reading.js';
import { parseChat } from './cursor-parse.js';
import { attempt } from './errors.js';
import { listLeaves } from './json.js';
import { lastSegment } from './path-rules.js';
import { stepLine } from './render-step.js';
import { WORDS } from './render-words.js';
import { comparable, mayMatch, parseQuery, cutSnippet, type Snippet, type Term } from './search-query.js';
import type { Listed } from './registry-listing.js';
import { compareText, oneLine } from './text.js';

export interface Question {
  query: string;
  /** Only chats that changed this file, given relative to the project. */
  file?: string;
  /** Only tool calls that ended in an error. */
  failed?: boolean;
}

export interface Hit extends Snippet {
  id: string;
  code: string;
  title: string;
  updated: string;
  markdown: string;
  turn: number;
  score: number;
  /** For `file` and `failed`, each call that answers the question. */
  calls?: { turn: number; summary: string }[];
}

interface Passage {
  text: string;
  weight: number;
  turn: number;
}

const WEIGHTS = { title: 8, prompt: 4, reply: 2, command: 2, output: 1 };
const MOST_COUNTED = 5;

function stepPassages({ call, result }: Step, turn: number): Passage[] {
  const input = ['mcp', 'other', 'task', 'plan', 'question', 'todo'].includes(call.tool)
    ? listLeaves(call.input).join(' ')
    : formatEdits(call.edits);
  return [
    { text: call.subject, weight: WEIGHTS.command, turn },
    { text: input ?? '', weight: WEIGHTS.output, turn },
    { text: result?.output ?? '', weight: WEIGHTS.output, turn },
  ];
}

function turnPassages(events: Event[], turn: number): Passage[] {
  const passages = events
    .filter((event) => event.type === 'message')
    .map(({ text, role, byCursor }) => ({
      text,
      weight: role === 'user' && !byCursor ? WEIGHTS.prompt : WEIGHTS.reply,
      turn,
    }));
  for (const step of listSteps(events)) passages.push(...stepPassages(step, turn));
  return passages;
}

/** A whole word counts double, and repeats soon stop counting, so that a long log does not win. */
function scoreTerm(text: string, { pattern }: Term): number {
  let strength = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match && strength < MOST_COUNTED; match = pattern.exec(text)) {
    strength += /\w/.test(text.charAt(match.index - 1) + text.charAt(pattern.lastIndex)) ? 1 : 2;
  }
  return Math.sqrt(strength);
}

/** Every term must be somewhere. The best passage counts most, and more so the more terms it holds. */
function rank(passages: Passage[], terms: Term[]): { score: number; best: Passage } | undefined {
  const totals = terms.map(() => 0);
  let best: Passage | undefined;
  let bestScore = 0;
  let bestAppeal = -1;
  for (const { text: stored, weight, turn } of passages) {
    if (stored === '') continue;
    const text = comparable(readable(stored), terms);
    const strengths = terms.map((term) => scoreTerm(text, term));
    strengths.forEach((strength, index) => (totals[index]! += strength * weight));
    const score = strengths.filter(Boolean).length ** 2 * Math.sqrt(weight);
    // The title is shown anyway, so it is the snippet only when nothing else matches as well.
    const appeal = weight === WEIGHTS.title ? score / WEIGHTS.title : score;
    if (appeal > bestAppeal) [best, bestAppeal] = [{ text, weight, turn }, appeal];
    bestScore = Math.max(bestScore, score);
  }
  if (!best || totals.includes(0)) return undefined;
  return { best, score: bestScore + totals.reduce((sum, total) => sum + Math.log1p(total), 0) };
}

function isSameFile(changed: string, wanted: string): boolean {
  const path = readable(changed).replaceAll('\\', '/');
  return path === wanted || path.endsWith(`/${wanted}`) || path.startsWith(`${wanted}/`);
}

function callsThatAnswer(
  turns: Event[][],
  { file, failed }: Question,
  terms: Term[],
): (Step & { turn: number })[] {
  return turns.flatMap((events, index) =>
    (failed ? listSteps(events).filter(({ result }) => result?.status === 'failed') : listChanges(events))
      .filter(
        ({ call }) =>
          file === undefined ||
          (call.edits?.map(({ path }) => path) ?? [call.subject]).some((changed) =>
            isSameFile(changed, file),
          ),
      )
      .filter((step) => !failed || rank(stepPassages(step, 0), terms))
      .map((step) => ({ ...step, turn: index + 1 })),
  );
}

function searchChat(
  title: string,
  events: Event[],
  question: Question,
  terms: Term[],
): Pick<Hit, 'score' | 'turn' | 'calls' | keyof Snippet> | undefined {
  const turns = splitAtPrompts(events);
  const steps =
    question.file !== undefined || question.failed ? callsThatAnswer(turns, question, terms) : undefined;
  if (steps?.length === 0) return undefined;
  const calls = steps?.map((step) => {
    const error = question.failed
      ? oneLine(
          readable(step.result?.output ?? '')
            .slice(-400)
            .trim()
            .split('\n')
            .at(-1) ?? '',
        )
      : '';
    return {
      turn: step.turn,
      summary:
        stepLine({ ...step, call: { ...step.call, subject: readable(step.call.subject) } }, WORDS.en) +
        (error && `: ${error}`),
    };
  });
  if (calls && terms.length === 0) {
    return { score: 0, turn: calls[0]!.turn, calls, ...cutSnippet(calls[0]!.summary, []) };
  }
  const passages = question.failed
    ? (steps ?? []).flatMap((step) => stepPassages(step, step.turn))
    : [
        { text: title, weight: WEIGHTS.title, turn: 1 },
        ...turns.flatMap((events, index) => turnPassages(events, index + 1)),
      ];
  const ranked = rank(passages, terms);
  return (
    ranked && {
      score: Number(ranked.score.toFixed(3)),
      turn: ranked.best.turn,
      calls,
      ...cutSnippet(ranked.best.text, terms),
    }
  );
}

/** One hit for each chat, the best first. Chats are read one at a time, and no index is kept. */
export function searchArchive(archive: Archive, chats: Listed[], question: Question): Hit[] {
  const terms = parseQuery(question.query);
  const needed = [...terms, ...parseQuery(lastSegment(question.file ?? ''))];
  const hits = chats.flatMap(({ id, code, title, updated, markdown }) => {
    const found = attempt(nameChat({ id, code }), archive.problems, () => {
      const files = archive.readFiles(id);
      return mayMatch([files.raw, files.state], needed)
        ? searchChat(title, listEvents(parseChat(parseChatFiles(files))), question, terms)
        : undefined;
    });
    // A snippet is a slice, which would keep the whole chat's text alive.
    return found ? [{ id, code, title, updated, markdown, ...structuredClone(found) }] : [];
  });
  return hits.sort(
    (a, b) => b.score - a.score || compareText(b.updated, a.updated) || compareText(a.id, b.id),
  );
}
