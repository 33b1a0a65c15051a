import { join, relative } from 'node:path';
import { REGISTRY } from './archive-folder.js';
import { CamError } from './errors.js';
import { exists, listFolder } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { shownPath, type Session } from './session.js';

const IN_DOCS = join('docs', 'cursor_agents');
/** Site generators skip a folder whose name starts with a dot. */
const BESIDE_DOCS = '.cursor_agents';

const SITE_CONFIG = /^(?:_config\.(?:ya?ml|toml)|mkdocs\.ya?ml|docusaurus\.config\.\w+|\.vitepress|CNAME)$/;
const SITE_SOURCE = /^(?:conf\.py|\.vuepress|\.nojekyll|index\.(?:md|mdx|markdown|html?|rst))$/;
const SIGNS: [folder: string, name: RegExp][] = [
  ['.', SITE_CONFIG],
  ['docs', SITE_CONFIG],
  ['docs', SITE_SOURCE],
  ['website', /^docusaurus\.config\.\w+$/],
];

/** The file that shows `docs/` to be the source of a site. */
function findSiteSign(root: string): string | undefined {
  return SIGNS.flatMap(([folder, sign]) =>
    listFolder(join(root, folder)).flatMap(({ name }) => (sign.test(name) ? join(root, folder, name) : [])),
  )[0];
}

export function holdsArchive(folder: string): boolean {
  return exists(join(folder, REGISTRY)) || listFolder(join(folder, 'raw')).length > 0;
}

/** Where the archive is, or will be, when the config does not say. */
export function findDefaultArchive(root: string): string {
  const [inDocs, beside] = [join(root, IN_DOCS), join(root, BESIDE_DOCS)];
  return [beside, inDocs].find(holdsArchive) ?? (findSiteSign(root) ? beside : inDocs);
}

/** `git mv` stages the removal too, but refuses a folder that is untracked or has lost a tracked file. */
function chooseMove({ env }: Session, folder: string): string {
  const tracked = findTopLevel(folder) ? new Git(env, folder).list(['ls-files', '-z']) : [];
  return tracked.length > 0 && tracked.every((name) => exists(join(folder, name))) ? 'git mv' : 'mv';
}

/** Chats that the project's site would publish, though nobody chose their place. */
export function findSiteExposure(session: Session): { message: string; repair: string } | undefined {
  const { root, config, workTreeDir: archiveDir } = session.project;
  const [inDocs, beside] = [join(root, IN_DOCS), join(root, BESIDE_DOCS)];
  const sign = config.export.output_dir === undefined && holdsArchive(inDocs) && findSiteSign(root);
  if (!sign) return undefined;
  const [from, to] = [inDocs, beside].map((path) =>
    shownPath(session, path).replace(/^.*[^\w./\\:-].*$/, '"$&"'),
  );
  const message = `docs/ is the source of a site (see ${relative(root, sign)}), which would publish the chats in ${from}.`;
  if (archiveDir !== inDocs) {
    return { message, repair: `CAM does not use that folder any more. Move it out of docs/, or remove it.` };
  }
  // Into a folder that exists, the move would put the archive one level too deep.
  const first = exists(beside) ? `Remove ${to}, which holds no archive, then run: ` : '';
  return { message, repair: `${first}${chooseMove(session, inDocs)} ${from} ${to}` };
}

/** For each command that adds chat text to the archive. */
export function refuseSiteArchive(session: Session): void {
  const exposure = findSiteExposure(session);
  if (!exposure) return;
  const { root, archiveDir } = session.project;
  if (archiveDir !== join(root, IN_DOCS)) return session.out.warn(`${exposure.message} ${exposure.repair}`);
  throw new CamError(
    'unsafe',
    `${exposure.message} To keep them there, set export.output_dir.`,
    `To move them: ${exposure.repair}`,
  );
}
