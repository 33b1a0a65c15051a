import { join } from 'node:path';
import { REGISTRY } from './archive-folder.js';
import { parseRegistry } from './archive-registry.js';
import { DEFAULT_BRANCH } from './branch-state.js';
import type { Choice } from './clone-schema.js';
import { namesPlace } from './config.js';
import type { Environment } from './environment.js';
import { attempt } from './errors.js';
import { exists } from './files.js';
import { Git } from './git.js';
import { isInside, relativePath } from './path-rules.js';
import type { ProjectSetup } from './project.js';
import { holdsArchive } from './project-site.js';
import { Registry, type AnyRecord } from './registry.js';

/** The remote that has the project itself: `origin`, or else the only one. */
export function findOwnRemote(git: Git): string {
  const remotes = git.run(['remote']).split('\n').filter(Boolean);
  if (remotes.length !== 1 || remotes[0] === 'origin') return 'origin';
  // One that was added for chats alone has none of the project's branches.
  const refs = git.run(['for-each-ref', '--format=%(refname)', `refs/remotes/${remotes[0]}`]).split('\n');
  return refs.some((ref) => ref && !ref.endsWith(`/${DEFAULT_BRANCH}`)) ? remotes[0]! : 'origin';
}

/** The folder of the project that a registry belongs to, if that is another one and still in this repository. */
export function findOtherProject(
  { repository, clone }: ProjectSetup,
  records: AnyRecord[],
): string | undefined {
  const folder = new Registry(records).get('project', 'project')?.folder;
  const isOther =
    folder !== undefined && folder !== (clone.key || '.') && exists(join(repository!.top, folder));
  return isOther ? folder : undefined;
}

/** The ref of a chats branch that git has fetched for this project, before any sync has chosen one. */
export function findFetchedRef(env: Environment, project: ProjectSetup): string | undefined {
  const { remote, branch = DEFAULT_BRANCH } = project.config.sync;
  const git = new Git(env, project.root);
  const refs = git.run(['for-each-ref', '--format=%(refname)', `refs/remotes/*/${branch}`]).split('\n');
  if (refs.length === 1) return undefined;
  const ref = `refs/remotes/${remote ?? findOwnRemote(git)}/${branch}`;
  if (!refs.includes(ref) || !git.run(['ls-tree', '--full-tree', ref, '--', REGISTRY])) return undefined;
  // A partial clone may lack the file, and then a sync finds out whose the branch is.
  const [registry] = attempt(ref, [], () => git.readBlobs([`${ref}:${REGISTRY}`])) ?? [];
  // Only its one line is parsed, since a registry can be long.
  const line = /^- \{ kind: project,.*\}$/m.exec(String(registry))?.[0];
  return line && findOtherProject(project, parseRegistry(line, REGISTRY)) ? undefined : ref;
}

/** Which of its two homes the archive is in. Only a sync moves it away from an archive that exists. See docs/chats-branch.md. */
export function chooseHome(env: Environment, project: ProjectSetup): Choice['home'] {
  const { root, workTreeDir, repository, config, clone } = project;
  const { choice, syncsInBackground } = clone.record;
  const isInProject = isInside(workTreeDir, root);
  if (choice?.home === 'branch' && (isInProject || choice.folder === config.export.output_dir)) {
    return 'branch';
  }
  if (!repository || !isInProject || holdsArchive(workTreeDir)) return 'work-tree';

  const tracked = `HEAD:./${relativePath(root, join(workTreeDir, REGISTRY))}`;
  // An export needs no git, and `doctor` reports one that fails.
  const ask = <T>(question: () => T): T | undefined => attempt(root, [], question);
  const wantsBranch = syncsInBackground || namesPlace(config) || ask(() => findFetchedRef(env, project));
  return wantsBranch && !ask(() => new Git(env, root).findObjects([tracked])[0]) ? 'branch' : 'work-tree';
}
