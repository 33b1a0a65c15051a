import { join } from 'node:path';
import type { Environment } from './environment.js';
import { CamError } from './errors.js';
import { exists, readText, realPath, writeAtomic } from './files.js';
import { asObject, parseJson, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { isInside, pathRules } from './path-rules.js';
import { PACKAGE_NAME } from './package-info.js';

/**
 * Changes one of the project's `.cursor/*.json` files, and tells whether that changed anything.
 * `change` gives undefined for a shape that it does not understand.
 */
export function changeSettings(
  path: string,
  change: (settings: JsonObject) => JsonObject | undefined,
): boolean {
  const text = readText(path, LIMITS.config) ?? '';
  const before = text.trim() === '' ? {} : asObject(parseJson(text));
  const after = before && change(before);
  if (!after) {
    throw new CamError(
      'unreadable',
      `${path} is not JSON in the form that Cursor documents, so it was left as it is.`,
      'Mend it and run this again.',
    );
  }
  if (JSON.stringify(after) === JSON.stringify(before)) return false;
  const json = `${JSON.stringify(after, null, /^[ \t]+(?=")/m.exec(text)?.[0] ?? 2)}\n`;
  writeAtomic(path, text.includes('\r\n') ? json.replaceAll('\n', '\r\n') : json);
  return true;
}

/** How Cursor can start this very CAM. Never through npx, which would fetch the unrelated package `cam`. */
export type Launcher = { kind: 'project' | 'absolute'; script: string } | { kind: 'global' };

export function findLauncher({ camDir, vars, platform }: Environment, root: string): Launcher {
  const script = join(camDir, 'bin', 'cam.js');
  const installed = `node_modules/${PACKAGE_NAME}/bin/cam.js`;
  if (exists(join(root, installed))) return { kind: 'project', script: installed };
  if (isInside(script, realPath(root))) {
    return {
      kind: 'project',
      script: pathRules(script).relative(realPath(root), script).replaceAll('\\', '/'),
    };
  }
  // npm puts a package's own bin folder on the PATH only while one of its scripts runs.
  const folders = (vars.PATH ?? vars.Path ?? '')
    .split(platform === 'win32' ? ';' : ':')
    .filter((folder) => folder && !/node_modules[\\/]\.bin$/.test(folder));
  const isGlobal = folders.some(
    (folder) => realPath(join(folder, platform === 'win32' ? installed : 'cam')) === realPath(script),
  );
  return isGlobal ? { kind: 'global' } : { kind: 'absolute', script: script.replaceAll('\\', '/') };
}

export const ABSOLUTE_LAUNCHER_WARNING =
  "CAM is installed neither in this project nor globally, so the entry holds this machine's path to it. Install CAM and run this again before you commit that file.";
