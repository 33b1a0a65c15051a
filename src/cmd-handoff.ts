import { join, relative } from 'node:path';
import { EXIT, type ExitCode } from './errors.js';
import { isInside } from './path-rules.js';
import { DEFAULT_TOKENS, renderHandoff } from './render-handoff.js';
import { findArchived, requireArchive, type Session } from './session.js';

export function writeBrief(session: Session, names: string[], tokens = DEFAULT_TOKENS): string {
  const { root, pagesDir } = session.project;
  const archive = requireArchive(session);
  const entries = [...new Set(names.map((name) => findArchived(session, archive, name)))];
  const chats = entries.map((entry) => {
    const path = join(pagesDir, entry.markdown);
    return {
      chat: archive.readChat(entry.id),
      code: entry.code || entry.id,
      path: isInside(path, root) ? relative(root, path).replaceAll('\\', '/') : path,
    };
  });
  return renderHandoff(chats, tokens);
}

export function handoff(session: Session, names: string[], tokens: number | undefined): ExitCode {
  const brief = writeBrief(session, names, tokens);
  session.out.result({ brief }, () => [brief]);
  return EXIT.done;
}
