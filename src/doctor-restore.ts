import type { ArchiveFolder } from './archive-folder.js';
import { REGISTRY } from './archive-layout.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { Git } from './git.js';
import { findTopLevel } from './git-layout.js';
import { parseJson } from './json.js';
import { gitOnArchive } from './output-reports.js';
import type { Session } from './session.js';

/** Whether a line of a damaged file still says something: a whole message, or any part of a person's record. */
function isWork(name: string, line: string): boolean {
  return name === REGISTRY ? /\}|label|forgotten|workstation/.test(line) : parseJson(line) !== undefined;
}

/** The repair for a damaged file. Git's version is advised only where taking it would discard nothing. */
export function adviseRestore(session: Session, folder: ArchiveFolder, name: string): string {
  if (session.project.home === 'branch') {
    return `Move ${folder.resolve(name)} away if it is there, then run: cam sync`;
  }
  const { git, path } = gitOnArchive(session);
  const problems: Problem[] = [];
  const [known] =
    (findTopLevel(folder.dir) &&
      attempt(name, problems, () => new Git(session.env, folder.dir).readBlobs([`:./${name}`]))) ||
    [];
  if (problems[0]) return `Mend ${path(name)} by hand. ${describeProblem(problems[0])}`;
  const text = folder.read(name, Infinity);
  if (known === undefined) {
    return text === undefined ? 'cam export' : `Mend ${path(name)} by hand: git has no version of it.`;
  }
  if (known.toString() === text) {
    return `Mend ${path(name)} by hand, or take an earlier version from: ${git} log -p -- ${path(name)}`;
  }
  const lines = new Set(
    known
      .toString()
      .split('\n')
      .map((line) => line.trim()),
  );
  const holdsWork = text?.split('\n').some((line) => !lines.has(line.trim()) && isWork(name, line));
  return holdsWork
    ? `Mend ${path(name)} by hand, since it holds changes that git does not have. To see them: ${git} diff -- ${path(name)}`
    : `${git} checkout -- ${path(name)}`;
}
