import { join } from 'node:path';
import { checkConfig, type Config } from './config.js';
import type { Environment } from './environment.js';
import { explain, UsageError } from './errors.js';
import { exists, readText, statFile } from './files.js';
import { LIMITS } from './limits.js';
import { resolvePath } from './path-rules.js';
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

/** Many applications have a `config/config.yml` of their own. */
function isForCam(file: string): boolean {
  const size = statFile(file)?.size;
  return (
    size !== undefined &&
    size <= LIMITS.config &&
    /^\uFEFF?(?:\s*\{\s*)?["']?workstation["']?\s*:/im.test(readConfigText(file))
  );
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
  const candidates = [root, env.camDir].flatMap((folder) =>
    [...hosts, LOCAL_CONFIG, SHARED_CONFIG].map((name) => join(folder, name)),
  );
  return candidates.find((file) =>
    file === join(root, SHARED_CONFIG) && root !== env.camDir ? isForCam(file) : exists(file),
  );
}

export function loadConfig(file: string | undefined, warn: (message: string) => void): Config {
  const text = file === undefined ? '' : readConfigText(file);
  const parsed = parseYaml(text);
  if ('value' in parsed) return checkConfig(parsed.value, file ?? '', warn);
  // In "D:\work", YAML takes the backslash for an escape.
  const hint = /"[^"\n]*\\/.test(text) ? " Put a value with backslashes in 'single quotes'." : '';
  throw new UsageError(`${file} is not valid YAML: ${parsed.fault}.${hint}`);
}
