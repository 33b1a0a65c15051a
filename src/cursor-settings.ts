import { join } from 'node:path';
import { findNodeAtLocation, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { HOOK_EVENTS } from './cursor-entries.js';
import { CamError } from './errors.js';
import { readText, writeAtomic } from './files.js';
import { asObject, parseJson, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';

/** The parts of each of the project's `.cursor/*.json` files that CAM changes, and what they must be. */
const SHAPES = {
  'hooks.json': { objects: [['hooks']], arrays: HOOK_EVENTS.map((event) => ['hooks', event]) },
  'mcp.json': { objects: [['mcpServers']], arrays: [] },
};
type SettingsName = keyof typeof SHAPES;

interface Fault {
  offset: number;
  cause: string;
}

export function locateSettings(root: string, name: SettingsName): string {
  return join(root, '.cursor', name);
}

function findSyntaxFault(text: string): Fault | undefined {
  const faults: Fault[] = [];
  visit(text, {
    onComment: (offset) => void faults.push({ offset, cause: 'JSON allows no comments' }),
    onError(code, offset) {
      const comma = /^[\]}]/.test(text.slice(offset)) ? /,\s*$/.exec(text.slice(0, offset)) : null;
      // `CloseBraceExpected` becomes `close brace expected`.
      const words = printParseErrorCode(code)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      if (comma) faults.push({ offset: comma.index, cause: 'a comma after the last item' });
      else faults.push({ offset, cause: text.startsWith('<<<<<<<', offset) ? 'a git conflict' : words });
    },
  });
  return faults[0];
}

function findShapeFault(text: string, name: SettingsName): Fault | undefined {
  const tree = parseTree(text)!;
  if (tree.type !== 'object') return { offset: tree.offset, cause: 'the file must hold an object' };
  for (const type of ['object', 'array'] as const) {
    for (const keys of SHAPES[name][`${type}s`]) {
      const node = findNodeAtLocation(tree, keys);
      if (node && node.type !== type && node.type !== 'null') {
        return { offset: node.offset, cause: `"${keys.join('.')}" must be an ${type}` };
      }
    }
  }
  return undefined;
}

function loadSettings(root: string, name: SettingsName): { text: string; settings: JsonObject } {
  const path = locateSettings(root, name);
  const text = (readText(path, LIMITS.config) ?? '').replace(/^\uFEFF/, '');
  if (text.trim() === '') return { text, settings: {} };
  // As `>` writes it in Windows PowerShell.
  const fault = text.includes('\0')
    ? { offset: 0, cause: 'the file is UTF-16, and must be saved as UTF-8' }
    : (findSyntaxFault(text) ?? findShapeFault(text, name));
  const settings = asObject(parseJson(text));
  if (settings && !fault) return { text, settings };
  const line = text.slice(0, fault?.offset ?? 0).split('\n').length;
  throw new CamError(
    'unreadable',
    `${path}, line ${line}: ${fault?.cause ?? 'not JSON'}. The file was left as it is.`,
    'Mend it and run this again.',
  );
}

/** Empty if there is no such file. */
export function readSettings(root: string, name: SettingsName): JsonObject {
  return loadSettings(root, name).settings;
}

/** Tells whether that changed anything. */
export function changeSettings(
  root: string,
  name: SettingsName,
  change: (settings: JsonObject) => JsonObject,
): boolean {
  const { text, settings } = loadSettings(root, name);
  const after = change(settings);
  if (JSON.stringify(after) === JSON.stringify(settings)) return false;
  const json = `${JSON.stringify(after, null, /^[ \t]+(?=")/m.exec(text)?.[0] ?? 2)}\n`;
  writeAtomic(locateSettings(root, name), text.includes('\r\n') ? json.replaceAll('\n', '\r\n') : json);
  return true;
}
