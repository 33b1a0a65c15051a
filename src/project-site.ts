import { join, relative, sep } from 'node:path';
import { REGISTRY } from './archive-folder.js';
import { attempt, CamError } from './errors.js';
import { exists, listFolder, readText, realPath } from './files.js';
import { Git } from './git.js';
import { findTopLevel } from './git-repository.js';
import { LIMITS } from './limits.js';
import { shellWord } from './output.js';
import { isInside, relativePath } from './path-rules.js';
import type { Project } from './project.js';
import { shownPath, type Session } from './session.js';

const IN_DOCS = join('docs', 'cursor_agents');
/** Site generators skip a folder whose name starts with a dot. */
const BESIDE_DOCS = '.cursor_agents';

const SITE_CONFIG =
  /^(?:_config\.(?:ya?ml|toml)|mkdocs\.ya?ml|zensical\.toml|docusaurus\.config\.\w+|\.vitepress|\.gitbook(?:\.ya?ml)?|CNAME)$/;
const SITE_SOURCE =
  /^(?:conf\.py|\.vuepress|\.nojekyll|_sidebar\.md|SUMMARY\.md|(?:docs|mint)\.json|index\.(?:md|mdx|markdown|html?|rst))$/;
const SIGNS: [folder: string, name: RegExp][] = [
  ['.', SITE_CONFIG],
  ['docs', SITE_CONFIG],
  ['docs', SITE_SOURCE],
  ['website', /^docusaurus\.config\.\w+$/],
];

/** A setting whose value is the folder that it stands in, as in `publish = "."` or `"public": "./"`. */
const namesRoot = (key: string): RegExp =>
  new RegExp(String.raw`\b(?:${key})["']?\s*[:=]\s*(?:["'](?:\.?/?)["']|\./?\s*(?:#.*)?$)`, 'm');

/** For each file at the top, whether it shows that a host serves that folder as it is, with hidden folders too. */
const SERVES_ROOT: [name: RegExp, shows: (text: string, has: (name: string) => boolean) => boolean][] = [
  [/^\.nojekyll$/, (_, has) => has('index.html') || has('CNAME')],
  [/^\.htaccess$/, (_, has) => has('index.html') || has('index.php')],
  [/^index\.html$/, (text) => text.includes('$docsify')],
  [
    /^netlify\.toml$/,
    (text, has) =>
      /^\s*publish\b/m.test(text)
        ? namesRoot('publish').test(text)
        : has('index.html') && !has('package.json'),
  ],
  [
    /^vercel\.json$/,
    (text, has) =>
      namesRoot('outputDirectory').test(text) ||
      (has('index.html') && !has('package.json') && !has('public')),
  ],
  [
    /^(?:staticwebapp\.config\.json|_redirects|_headers)$/,
    (_, has) => has('index.html') && !has('package.json'),
  ],
  [/^firebase\.json$/, (text) => namesRoot('public').test(text)],
  [/^wrangler\.(?:toml|jsonc?)$/, (text) => namesRoot('pages_build_output_dir|directory').test(text)],
  // Mintlify and GitBook publish every Markdown file below their root.
  [/^(?:docs|mint)\.json$/, (text) => text.includes('"navigation"')],
  [/^\.gitbook\.ya?ml$/, (text) => !/^root\s*:/m.test(text) || namesRoot('root').test(text)],
  [/^\.gitbook$/, (_, has) => has('SUMMARY.md') && !has('.gitbook.yaml') && !has('.gitbook.yml')],
];
const WORKFLOWS = join('.github', 'workflows');
/** The input that names what each action publishes, up to the next action. */
const PUBLISHED_FOLDER = String.raw`upload-pages-artifact(?:(?!uses:)[^])*?\bpath|github-pages-deploy-action(?:(?!uses:)[^])*?\bfolder|\bpublish[_-]dir`;
const UPLOADS_ROOT = new RegExp(
  String.raw`(?:${PUBLISHED_FOLDER}):\s*["']?(?:\.|\$\{\{\s*github\.workspace\s*\}\})/?["']?\s*(?:#.*)?$`,
  'im',
);

/** The file that shows a folder to be served whole. */
function findServedSign(folder: string): string | undefined {
  const names = listFolder(folder).map(({ name }) => name);
  const read = (name: string): string =>
    attempt(name, [], () => readText(join(folder, name), LIMITS.config)) ?? '';
  const has = (name: string): boolean => names.includes(name);
  const workflows = listFolder(join(folder, WORKFLOWS)).map(({ name }) => join(WORKFLOWS, name));
  return (
    names.find((name) =>
      SERVES_ROOT.some(([pattern, shows]) => pattern.test(name) && shows(read(name), has)),
    ) ?? workflows.find((name) => UPLOADS_ROOT.test(read(name)))
  );
}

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

/** Why no chat may go into this work tree at all, unless the config says where. */
export function findServedWorkTree({ config, root, repository }: Project): string | undefined {
  if (config.export.output_dir !== undefined) return undefined;
  const sign = [...new Set([root, repository?.top ?? root])].map(findServedSign).find(Boolean);
  return (
    sign &&
    `A host serves this whole folder as a site (see ${sign}), so it would publish chats in the work tree.`
  );
}

/** A sparse checkout that leaves the archive out must not get a new one, which a commit would put in its place. */
export function refuseSparseArchive({
  env,
  project: { root, repository, workTreeDir, config },
}: Session): void {
  if (
    !repository ||
    !isInside(workTreeDir, root) ||
    !exists(join(repository.gitDir, 'info', 'sparse-checkout'))
  ) {
    return;
  }
  for (const folder of config.export.output_dir ? [relative(root, workTreeDir)] : [IN_DOCS, BESIDE_DOCS]) {
    // "S <path>" is a file that git keeps out of the work tree.
    const files = new Git(env, root).list(['ls-files', '-tz', '--', `:(literal)${folder}`]);
    if (!files.some((file) => file.startsWith('S '))) continue;
    const path = shellWord(relativePath(repository.top, realPath(root) + sep + folder), env.platform);
    throw new CamError(
      'missing',
      `This sparse checkout leaves out the archive in ${folder}.`,
      `Run: git sparse-checkout add ${path}`,
    );
  }
}

/** Chats that the project's site would publish, though nobody chose their place. */
export function findSiteExposure(session: Session): { message: string; repair: string } | undefined {
  const { root, config, workTreeDir: archiveDir } = session.project;
  const [inDocs, beside] = [join(root, IN_DOCS), join(root, BESIDE_DOCS)];
  const sign = config.export.output_dir === undefined && holdsArchive(inDocs) && findSiteSign(root);
  if (!sign) return undefined;
  const [from, to] = [inDocs, beside].map((path) =>
    shellWord(shownPath(session, path), session.env.platform),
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
  const served = findServedWorkTree(session.project);
  if (served) {
    throw new CamError(
      'unsafe',
      served,
      'Run cam sync to keep them on a branch instead, or choose a folder with export.output_dir.',
    );
  }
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
