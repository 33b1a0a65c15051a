import type { Event } from './chat.js';
import { readCommit } from './chat-commands.js';
import { findPrompt, isMessage, isTyped, listChangedFiles, listSteps } from './chat-events.js';
import { describePromptOrAttachments, findWords } from './chat-gist.js';
import { takeGist } from './text.js';

/** One turn in a few words. */
export interface TurnOutline {
  turn: number;
  time?: string;
  prompt: string;
  /** The start of its last reply, or the error that ended it. */
  ending: string;
  files: string[];
  commits: { hash?: string; subject: string }[];
}

const GIST_LENGTH = 120;

function describeEnding(events: Event[]): string {
  const last = events.findLast((event) => isMessage(event, 'assistant') || isMessage(event, 'error'));
  if (!last) return '';
  const text = findWords(last.text) ?? last.text;
  return takeGist(`${last.role === 'error' ? 'Error: ' : ''}${text.replace(/\*\*|`/g, '')}`, GIST_LENGTH);
}

export function outlineTurn(events: Event[], turn: number): TurnOutline {
  const prompt = events.find(isTyped) ?? findPrompt(events);
  const commits = listSteps(events).flatMap((step) => readCommit(step) ?? []);
  return {
    turn,
    time: prompt?.time,
    prompt: describePromptOrAttachments(prompt, GIST_LENGTH),
    ending: describeEnding(events),
    files: listChangedFiles(events).map((path) => (path.endsWith('.plan.md') ? 'the plan' : path)),
    commits: commits.flatMap(({ hashes, subjects }) =>
      Array.from({ length: Math.max(hashes.length, subjects.length) }, (_, index) => ({
        hash: hashes[index],
        subject: subjects[index] ?? '',
      })),
    ),
  };
}
