import { URI } from 'vscode-uri';
import type { JsonObject } from './json.js';
import { isUri, isWindowsPath, nativeSpelling } from './path-rules.js';

// A location is a local path, or the URI of a remote workspace. A remote URI never reaches the file system.

function toUri(location: string): URI {
  if (isUri(location)) return URI.parse(location);
  return URI.file(isWindowsPath(location) ? nativeSpelling(location).replaceAll('\\', '/') : location);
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
