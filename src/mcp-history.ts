import { relative } from 'node:path';
import { readLog } from './blame-log.js';
import { printBlame } from './blame-print.js';
import { parseTarget, reportBlame } from './blame-request.js';
import { CamError } from './errors.js';
import { Git } from './git.js';
import { findTopLevel } from './git-layout.js';
import { count, defineTool, FILTERS, text } from './mcp-tool.js';
import { isInside } from './path-rules.js';
import type { Session } from './session.js';
import type { PeopleFilters } from './session-filters.js';

/** An agent may be kept from ignored files, such as `.env`, and must not get at them through CAM. */
function requireShared({ env, project }: Session, file: string): void {
  const { realRoot } = project.scope;
  const top = isInside(file, realRoot) ? findTopLevel(file) : undefined;
  const path = top && relative(top, file).replaceAll('\\', '/');
  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', `:(literal)${path}`];
  // A repository inside an ignored folder has rules of its own.
  const isShared =
    path &&
    new Git(env, top).list(list).includes(path) &&
    (!isInside(top, realRoot) ||
      top === realRoot ||
      !new Git(env, realRoot).ask(['check-ignore', '--', top]));
  if (!isShared) {
    throw new CamError('unsafe', `${file} is missing, outside the project's repository, or ignored by git.`);
  }
}

export const blameTool = defineTool<{ file: string; line?: number; to?: number }>({
  name: 'blame',
  description:
    'Why lines of a file are so: the past chat and turn that wrote them, the prompt that asked, and the reason given. Use it before changing code that looks odd.',
  properties: {
    file: text('The file, relative to the project'),
    line: count('The line; without it, the whole file with a code and turn beside each run of lines'),
    to: count('The last line of a range'),
  },
  required: ['file'],
  answer: ({ file, line, to }, archive, session) => {
    const target = parseTarget(file, session.project.root);
    requireShared(session, target.file);
    const report = reportBlame(session, archive, line ? { ...target, from: line, to: to ?? line } : target);
    return [...printBlame(report, {}), ...report.notes].join('\n');
  },
});

export const logTool = defineTool<PeopleFilters & { revisions?: string; limit?: number }>({
  name: 'log',
  description: 'Commits, newest first, each with the past chats and turns behind it.',
  properties: {
    revisions: text("A range such as main..HEAD, or one commit's hash"),
    limit: count('The most commits to look at; 30 by default'),
    ...FILTERS,
  },
  answer: ({ revisions = '', limit = 30, ...filters }, archive, session) =>
    readLog(session, archive, { ...filters, limit, revisions: revisions.split(/\s+/).filter(Boolean) }),
});
