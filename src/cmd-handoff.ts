import { join } from 'node:path';
import type { Archive } from './archive.js';
import { EXIT, type ExitCode } from './errors.js';
import { isInside, relativePath } from './path-rules.js';
import { DEFAULT_TOKENS, renderHandoff, type Briefed } from './render-handoff.js';
import { findArchived, requireArchive, type Session } from './session.js';

export function readBriefed(session: Session, archive: Archive, names: string[]): Briefed[] {
  const { root, pagesDir } = session.project;
  const entries = new Set(names.map((name) => findArchived(session, archive, name)));
  return [...entries].map((entry) => {
    const path = join(pagesDir, entry.markdown);
    return {
      chat: archive.readChat(entry.id),
      code: entry.code || entry.id,
      path: isInside(path, root) ? relativePath(root, path) : path,
    };
  });
}

export function handoff(session: Session, names: string[], tokens = DEFAULT_TOKENS): ExitCode {
  const brief = renderHandoff(readBriefed(session, requireArchive(session), names), tokens);
  session.out.result({ brief }, () => [brief]);
  return EXIT.done;
}
