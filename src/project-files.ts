import { CamError } from './errors.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { isInside, relativePath } from './path-rules.js';
import type { Session } from './session.js';

/** Neither an agent nor a browser may get at an ignored file, such as `.env`, through CAM. */
export function requireShared({ env, project }: Session, file: string): void {
  const { realRoot } = project.scope;
  const top = isInside(file, realRoot) ? findTopLevel(file) : undefined;
  const path = top && relativePath(top, file);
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
