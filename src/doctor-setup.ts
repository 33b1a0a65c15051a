import { join } from 'node:path';
import type { Archive } from './archive.js';
import { INDEX, MANIFEST, REGISTRY } from './archive-layout.js';
import { withLocalChats } from './local-chats.js';
import type { Session } from './session.js';
import { checkEntries } from './doctor-entries.js';
import { damage, hint, type Finding } from './doctor-finding.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-layout.js';
import { shellWord } from './output-layout.js';
import { listAncestors } from './path-rules.js';
import { reportHome } from './session-home.js';

async function checkCursor(session: Session, archive: Archive | undefined): Promise<Finding[]> {
  const ours = archive?.chats.map(({ id }) => id) ?? [];
  const { survey: found, chats } = await withLocalChats(session, { ours }, (local) => local);
  const isAbsent = chats.size === 0 && found.problems.length === 0;
  return [
    ...found.problems.map((problem) =>
      damage(
        'cursor',
        describeProblem(problem),
        'Start Cursor once so that it repairs its files, or set the right folder (see cam paths).',
      ),
    ),
    ...[...found.notes].map((note) => hint('cursor', note, 'See docs/troubleshooting.md.')),
    ...(isAbsent
      ? [
          hint(
            'cursor',
            'Cursor has no chats for this project on this machine.',
            'If it should, compare the folders in cam paths.',
          ),
        ]
      : []),
  ];
}

function checkGit(session: Session, archive: Archive | undefined): Finding[] {
  const { project } = session;
  const pending = archive
    ? reportHome(project, archive).lines.map((line) => hint('sync', line, 'cam sync'))
    : [];
  return project.home === 'branch' ? pending : [...pending, ...checkTracking(session, archive)];
}

function checkTracking({ env, project: { archiveDir } }: Session, archive: Archive | undefined): Finding[] {
  if (!findTopLevel(archiveDir)) {
    return [hint('git', `${archiveDir} is not in a git repository, so it does not travel.`, 'git init')];
  }
  const names = [
    REGISTRY,
    MANIFEST,
    INDEX,
    ...(archive?.chats ?? []).flatMap(({ id, markdown }) => [
      archive!.fileNames(id).raw,
      archive!.fileNames(id).state,
      markdown,
    ]),
  ];
  const git = new Git(env, listAncestors(archiveDir).find(exists)!);
  const [first, ...others] = git.listIgnored(names.map((name) => join(archiveDir, name)));
  if (!first) return [];
  const repair = `Remove the rule that this shows: git check-ignore -v ${shellWord(first, env.platform)}`;
  return [
    damage(
      'ignored',
      `git ignores ${first}${others.length > 0 ? ` and ${others.length} more files of the archive` : ''}.`,
      repair,
    ),
  ];
}

export async function checkSetup(session: Session, archive: Archive | undefined): Promise<Finding[]> {
  const problems: Problem[] = [];
  return [
    ...(await checkCursor(session, archive)),
    ...(attempt('', problems, () => checkGit(session, archive)) ?? []),
    ...problems.map(({ message, repair }) =>
      damage('git', message, repair ?? 'Do as git says, and run cam doctor again.'),
    ),
    ...checkEntries(session),
  ];
}
