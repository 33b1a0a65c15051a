import { posix, relative, win32 } from 'node:path';
import { URI } from 'vscode-uri';
import type { JsonObject } from './json.js';

// A path's own shape decides its rules, since an archive and `project.also` hold other systems' paths.

export function isWindowsPath(path: string): boolean {
  return /^(?:[A-Za-z]:(?:[\\/]|$)|\\\\)/.test(path);
}

export function isUri(location: string): boolean {
  return /^[a-z][a-z0-9+.-]+:\/\//i.test(location);
}

export function pathRules(path: string): typeof posix {
  return isWindowsPath(path) ? win32 : posix;
}

/** As git, Markdown and URLs spell a path on every system. */
export function withSlashes(path: string): string {
  return path.replaceAll('\\', '/');
}

/** Between two paths of this machine, with forward slashes. */
export function relativePath(from: string, to: string): string {
  return withSlashes(relative(from, to));
}

/** Resolves a path as people type it in a config or a flag, `~` included. */
export function resolvePath(path: string, base: string, home: string): string {
  if (/^~(?:[\\/]|$)/.test(path)) return pathRules(home).resolve(home, `.${path.slice(1)}`);
  return pathRules(isWindowsPath(path) ? path : path.startsWith('/') ? home : base).resolve(base, path);
}

/** A path as Cursor spells it: on Windows, with backslashes and a lower-case drive letter. */
export function nativeSpelling(path: string): string {
  return isWindowsPath(path)
    ? path.replace(/^./, (drive) => drive.toLowerCase()).replaceAll('/', '\\')
    : path;
}

/** The name of a folder's directory under `~/.cursor/projects`. Different paths can share one. */
export function toCursorSlug(path: string): string {
  return nativeSpelling(path)
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
}

/** Cursor may compose the accents that the disk keeps apart: `café` then gives `caf`, and not `cafe`. */
export function listCursorSlugs(path: string): string[] {
  return [...new Set([path, path.normalize('NFC')].map(toCursorSlug))];
}

/** The same for names that Windows or macOS take for one file. */
export function foldName(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

function comparable(path: string): string {
  const spelled = isWindowsPath(path) ? withSlashes(path).toLowerCase() : path;
  return `${spelled.normalize('NFC').replace(/\/$/, '')}/`;
}

export function samePath(a: string, b: string): boolean {
  return comparable(a) === comparable(b);
}

/** True for the folder itself, too. */
export function isInside(path: string, folder: string): boolean {
  return comparable(path).startsWith(comparable(folder));
}

/** The path, then each folder above it. */
export function listAncestors(path: string): string[] {
  const parent = pathRules(path).dirname(path);
  return parent === path ? [path] : [path, ...listAncestors(parent)];
}

export function lastSegment(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

// A location is a local path, or the URI of a remote workspace. A remote URI never reaches the file system.

function toUri(location: string): URI {
  if (isUri(location)) return URI.parse(location);
  return URI.file(isWindowsPath(location) ? withSlashes(nativeSpelling(location)) : location);
}

/** The path that a location has on the machine that holds it. */
export function toPath(location: string): string {
  if (!isUri(location)) return location;
  const { scheme, authority, path } = URI.parse(location);
  if (scheme === 'file' && authority) return `//${authority}${path}`.replaceAll('/', '\\');
  return isWindowsPath(path.slice(1)) ? nativeSpelling(path.slice(1)) : path;
}

/** Turns a `file:` URI into a path, and gives a remote one its one canonical spelling. */
export function toLocation(uri: string): string | undefined {
  if (!isUri(uri) || /\0|%00/.test(uri)) return undefined;
  // A folder's URI has no query or fragment, so in `app#2` the mark is part of the name.
  const whole = Buffer.from(uri).toString().replace(/[#?]/g, encodeURIComponent);
  try {
    return /^file:/i.test(uri) ? toPath(whole) : URI.parse(whole).toString();
  } catch {
    return undefined;
  }
}

export function toUriString(location: string): string {
  return toUri(location).toString();
}

/** A URI as Cursor stores it in its records. */
export function uriRecord(location: string): JsonObject {
  const uri = toUri(location);
  return {
    $mid: 1,
    fsPath: nativeSpelling(toPath(location)),
    external: uri.toString(),
    path: uri.path,
    scheme: uri.scheme,
    authority: uri.authority || undefined,
  };
}
