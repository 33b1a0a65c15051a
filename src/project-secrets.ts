import { join, relative } from 'node:path';
import type { Memory } from './clone-schema.js';
import { attempt, type Problem } from './errors.js';
import { canonicalPath, listFolder, readText, statFile } from './files.js';
import { Git } from './git.js';
import { findOpenTip, findOpenWords } from './git-open-words.js';
import { isRepository } from './git-repository.js';
import { LIMITS } from './limits.js';
import type { Output } from './output.js';
import { isInside } from './path-rules.js';
import type { RedactRules } from './redact.js';
import { listEnvSecrets } from './redact-env.js';
import { KnownSecrets } from './redact-known.js';
import { SecondOpinion, type OpenCode } from './redact-opinion.js';
import type { Session } from './session.js';

const ENV_FILE = /^(?:[\w-]*\.env(?:\.[\w.-]+)?|\.envrc|\.dev\.vars)$/i;
const TEMPLATE = /\.(?:example|sample|template|dist|[cm]?[jt]s)\b/i;
const NOT_SEARCHED = /^(?:\.|(?:node_modules|vendor|venv|target|dist|build|cursor_agents)$)/;
const DEEPEST_SEARCHED = 4;
const MOST_SEARCHED = 2000;

/** The `.env` files of a checkout, breadth first. An unreadable folder is mostly another program's. */
function listEnvFiles(root: string, out: Output): string[] {
  const files: string[] = [];
  const folders = [{ path: root, depth: 0 }];
  for (const { path, depth } of folders) {
    for (const entry of out.tryQuietly(path, () => listFolder(path)) ?? []) {
      const found = join(path, entry.name);
      if (!entry.isDirectory()) {
        if (ENV_FILE.test(entry.name) && !TEMPLATE.test(entry.name)) files.push(found);
      } else if (
        depth < DEEPEST_SEARCHED &&
        folders.length < MOST_SEARCHED &&
        !NOT_SEARCHED.test(entry.name) &&
        !isRepository(found)
      ) {
        folders.push({ path: found, depth: depth + 1 });
      }
    }
  }
  return files;
}

function openCode({ env, out, project }: Session): OpenCode | undefined {
  const top = project.repository?.top;
  if (!top) return undefined;
  const git = new Git(env, top);
  const ask = <T>(question: () => T): T | undefined => out.tryQuietly(top, question);
  const folder = canonicalPath(project.workTreeDir);
  const archives = isInside(folder, top) && folder !== top ? [relative(top, folder)] : [];
  const tip = ask(() => findOpenTip(git));
  return tip ? { tip, search: (values) => ask(() => findOpenWords(git, tip, values, archives)) } : undefined;
}

/**
 * The config's rules, with every value that this machine knows to be a secret of the project: from its chats
 * so far, and from the `.env` files that git does not track. One that cannot be read goes to `problems`.
 */
export function loadRules(session: Session, memory: Memory, problems: Problem[]): Required<RedactRules> {
  const { env, out, project } = session;
  const opinion = new SecondOpinion(memory.inTheOpen, () => openCode(session));
  const known = new KnownSecrets(memory.secrets, undefined, opinion);
  memory.secrets = known.traces;
  for (const root of new Set([project.scope.realRoot, project.scope.mainRoot])) {
    const files = listEnvFiles(root, out);
    const list = (): string[] =>
      new Git(env, root).list(['ls-files', '-z', '--', ...files.map((file) => `:(literal)${file}`)]);
    // With no word from git, every file counts as private.
    const tracked = (files.length > 0 && project.repository && out.tryQuietly(root, list)) || [];
    for (const file of files.filter((path) => !tracked.some((name) => join(root, name) === path))) {
      out.debug(`Secrets are taken from ${file}`);
      // A named pipe, as password managers mount, would block.
      const text = attempt(file, problems, () =>
        statFile(file)?.isFile() ? readText(file, LIMITS.config) : '',
      );
      for (const value of listEnvSecrets(text ?? '')) known.learn(value, 'env');
    }
  }
  return { ...project.config.export.redact, known };
}
