import type { FileEdit } from './chat.js';
import { listCommands } from './chat-checks.js';
import { isManifest } from './review-packages.js';
import { didDelete, type Story } from './review-story.js';
import { escapeRegExp } from './text.js';

// What a chat added and took out again, of which the final diff shows nothing.

export interface Undone {
  kind: 'dependency' | 'file';
  name: string;
  /** The turn that added it. */
  turn: number;
}

/** These write the dependency into the manifest. */
const ADDS =
  /^(?:(?:npm|pnpm|bun) (?:i|install|add)|(?:yarn|uv|poetry|pdm|cargo|bundle|(?:flutter|dart) pub) add|go get|composer require) /;
const INSTALLS = /^(?:(?:python[\d.]* -m |uv )?pip3? install) /;
const REMOVES =
  /^(?:npm|pnpm|bun|yarn|uv|poetry|pdm|cargo|bundle|composer|(?:flutter|dart) pub|(?:python[\d.]* -m |uv )?pip3?) (?:remove|uninstall|rm|un) /;
/** `"left-pad": "^1.3.0"`, `serde = "1"`, `requests>=2` or `gem "rails"`. */
const DECLARATION =
  /^\s*(?:"(?!version"|node")([@\w][\w./@-]*)": ?"(?:[~^><=]*\d|\*|latest|workspace:)|(?!version|edition|python|requires)([\w-]+) ?= ?(?:"[~^]?\d|\{ ?version)|"?([a-z][\w.-]*)(?:\[\S*\])? ?[=>~]=|gem ['"]([\w-]+))/i;

function listPackages(line: string, verb: RegExp): string[] {
  if (!verb.test(line) || / (?:-g|--global|-r|-e)\b/.test(line)) return [];
  const words = line
    .replace(verb, '')
    .replace(/ \d?>.*/, '')
    .split(' ');
  return words.flatMap((word, index) =>
    /^(?:--filter|-w|--prefix|--features|--group)$/.test(words[index - 1] ?? '')
      ? []
      : (/^@?[a-z][\w./-]*/i.exec(word)?.[0] ?? []),
  );
}

function listDeclared({ path, hunks }: FileEdit, mark: string): string[] {
  const lines = isManifest(path) ? hunks.flatMap((hunk) => hunk.lines) : [];
  return lines.flatMap(
    (line) => (line[0] === mark && DECLARATION.exec(line.slice(1, 300))?.slice(1).find(Boolean)) || [],
  );
}

/** `manifests` is the text of all of them at the end of the range, and `hasFile` tells of a path at either end. */
export function listUndone(
  { steps }: Story,
  manifests: string,
  hasFile: (path: string) => boolean,
): Undone[] {
  const [dependencies, installed, files] = [
    new Map<string, number>(),
    new Map<string, number>(),
    new Map<string, number>(),
  ];
  const note = (added: Map<string, number>, names: string[], turn: number): void => {
    for (const name of names) if (!added.has(name)) added.set(name, turn);
  };
  for (const { call, result, turn } of steps) {
    if (result?.status === 'cancelled' || (call.edits && result?.status === 'failed')) continue;
    for (const edit of call.edits ?? []) {
      note(dependencies, listDeclared(edit, '+'), turn);
      if (edit.action !== 'delete' && edit.hunks.length > 0) note(files, [edit.path], turn);
    }
    for (const { words } of call.tool === 'shell' ? listCommands(call) : []) {
      const line = words.join(' ');
      note(dependencies, listPackages(line, ADDS), turn);
      note(installed, listPackages(line, INSTALLS), turn);
      for (const name of listPackages(line, REMOVES)) {
        if (installed.has(name)) note(dependencies, [name], installed.get(name)!);
      }
    }
  }
  const isDeclared = (name: string): boolean =>
    new RegExp(`(?<![\\w/-])${escapeRegExp(name)}(?![\\w-])`, 'i').test(manifests);
  return [
    ...[...dependencies]
      .filter(([name]) => !isDeclared(name))
      .map(([name, turn]): Undone => ({ kind: 'dependency', name, turn })),
    ...[...files]
      .filter(([path]) => steps.some((step) => didDelete(step, path)) && !hasFile(path))
      .map(([name, turn]): Undone => ({ kind: 'file', name, turn })),
  ];
}
