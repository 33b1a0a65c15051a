import { join, relative } from 'node:path';
import { checkConfig, type Config } from './config.js';
import type { Environment } from './environment.js';
import { explain, UsageError } from './errors.js';
import { exists, readText, realPath, statFile } from './files.js';
import { findTopLevel, listWorktrees } from './git-layout.js';
import { LIMITS } from './limits.js';
import { isInside, resolvePath } from './path-rules.js';
import { parseYaml } from './yaml.js';

export const LOCAL_CONFIG = join('config', 'workstations', 'local.yml');
const SHARED_CONFIG = join('config', 'config.yml');

function readConfigText(file: string): string {
  try {
    return readText(file, LIMITS.config) ?? '';
  } catch (error) {
    throw new UsageError(`Could not read the config. ${explain(error)}`);
  }
}

/** Many applications have a `config/config.yml` of their own. A team's for CAM may hold only its patterns. */
function isForCam(file: string): boolean {
  const size = statFile(file)?.size;
  if (size === undefined || size > LIMITS.config) return false;
  const text = readConfigText(file);
  const hasSection = (name: string): boolean =>
    new RegExp(String.raw`^\uFEFF?(?:\s*\{\s*)?["']?${name}["']?\s*:`, 'im').test(text);
  return (
    hasSection('workstation') || (hasSection('export') && /\bredact\b[^]{0,2000}\bpatterns\b/i.test(text))
  );
}

/** For a folder in a linked worktree: that worktree, the main checkout, and the same folder there. */
export function findMainCheckout(folder: string): { top: string; mainTop: string; twin: string } | undefined {
  const real = realPath(folder);
  const top = findTopLevel(real);
  const [mainTop] = top ? listWorktrees(top) : [];
  // A bare repository has no main checkout.
  if (!top || !mainTop || mainTop === top || !statFile(join(mainTop, '.git'))?.isDirectory()) {
    return undefined;
  }
  return { top, mainTop, twin: join(mainTop, relative(top, real)) };
}

export function findConfigFile(env: Environment, flag: string | undefined, root: string): string | undefined {
  const named = flag ?? (env.vars.CAM_CONFIG || undefined);
  if (named !== undefined) {
    const file = resolvePath(named, env.cwd, env.home);
    if (statFile(file)?.isFile()) return file;
    throw new UsageError(
      `The config ${file}, named by ${flag === undefined ? 'CAM_CONFIG' : '--config'}, does not exist.`,
    );
  }
  const short = env.hostname.split('.')[0]!;
  const hosts = [...new Set([env.hostname, short, short.toLowerCase()])].map((host) =>
    join('config', 'workstations', `${host}.yml`),
  );
  const main = findMainCheckout(root);
  const search = (folder: string, twin = folder): string | undefined =>
    // A worktree lacks what git ignores, so the main checkout's own files come before any that it has.
    [twin, folder].flatMap((base) => [...hosts, LOCAL_CONFIG].map((name) => join(base, name))).find(exists) ??
    [folder, twin].map((base) => join(base, SHARED_CONFIG)).find(folder === env.camDir ? exists : isForCam);
  const camTwin =
    main && isInside(env.camDir, main.top) ? join(main.mainTop, relative(main.top, env.camDir)) : undefined;
  return search(root, main?.twin) ?? search(env.camDir, camTwin);
}

export function loadConfig(file: string | undefined, warn: (message: string) => void): Config {
  const text = file === undefined ? '' : readConfigText(file);
  const parsed = parseYaml(text);
  if ('value' in parsed) return checkConfig(parsed.value, file ?? '', warn);
  // In "D:\work", YAML takes the backslash for an escape.
  const hint = /"[^"\n]*\\/.test(text) ? " Put a value with backslashes in 'single quotes'." : '';
  throw new UsageError(`${file} is not valid YAML: ${parsed.fault}.${hint}`);
}
