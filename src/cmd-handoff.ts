import { relative } from 'node:path';
import { requireArchive, type Context } from './context.js';
import { EXIT, type ExitCode } from './errors.js';
import { isInside } from './path-rules.js';
import { DEFAULT_TOKENS, renderHandoff } from './render-handoff.js';
import { findChat } from './select.js';

export function briefFor(context: Context, names: string[], tokens = DEFAULT_TOKENS): string {
  const { root } = context.project;
  const archive = requireArchive(context);
  const entries = [...new Set(names.map((name) => findChat(archive.entries, name)))];
  const chats = entries.map((entry) => {
    const path = archive.folder.pathOf(entry.markdown);
    return {
      chat: archive.load(entry).chat,
      code: entry.code || entry.id,
      path: isInside(path, root) ? relative(root, path).replaceAll('\\', '/') : path,
    };
  });
  return renderHandoff(chats, tokens);
}

export function handoff(context: Context, names: string[], tokens: number | undefined): ExitCode {
  const brief = briefFor(context, names, tokens);
  context.out.result({ brief }, () => [brief]);
  return EXIT.done;
}
