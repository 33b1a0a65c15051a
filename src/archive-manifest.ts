import * as v from 'valibot';
import { checkFormatVersion } from './archive-registry.js';
import { asObject, parseJson } from './json.js';
import { FORMAT_VERSION } from './registry.js';
import { SummarySchema, type Listed, type Summary } from './registry-listing.js';

const CHAT_KEY = 'chat:';

export function isOwnManifest(text: string): boolean {
  return /"formatVersion": *\d/.test(text);
}

/** Whether a formatter has put each field on a line of its own. */
export function isReformattedManifest(text: string): boolean {
  return isOwnManifest(text) && /^[ \t]+"title":/m.test(text);
}

/** A union of two reformatted manifests is no JSON, but most entries still have their fields below their key. */
function readUnited(text: string): Record<string, unknown> {
  const readFields = (part: string): unknown => {
    const lines = part.match(/^[ \t]+"\w+": (?:".*"|\w+)/gm) ?? [];
    return parseJson(`{${lines.reverse().join()}}`);
  };
  const parts = text.split(/^[ \t]+"(?=chat:)/m).slice(1);
  return {
    ...Object.fromEntries(parts.map((part) => [part.split('"', 1)[0]!, readFields(part)])),
    formatVersion: /"formatVersion": *(\d+)/.exec(text)?.[1],
  };
}

/** The manifest is derived, so an entry that does not hold is simply worked out again. */
export function parseManifest(text: string, path: string): Map<string, Summary> {
  const manifest = asObject(parseJson(text)) ?? (isReformattedManifest(text) ? readUnited(text) : {});
  checkFormatVersion(manifest.formatVersion, path);
  return new Map(
    Object.entries(manifest).flatMap(([key, value]): [string, Summary][] => {
      const result = v.safeParse(SummarySchema, value);
      return key.startsWith(CHAT_KEY) && result.success ? [[key.slice(CHAT_KEY.length), result.output]] : [];
    }),
  );
}

/** Each chat's line ends in a comma and a fixed key comes last, so any union of lines is still JSON. */
export function formatManifest(chats: (Listed & { files: string[] })[]): string {
  const lines = chats.map(({ id, code, parent, files, ...rest }) => {
    const fields = { code, parent, ...v.parse(SummarySchema, rest), files };
    return `  ${JSON.stringify(CHAT_KEY + id)}: ${JSON.stringify(fields)},\n`;
  });
  return `{\n${lines.join('')}  "formatVersion": ${FORMAT_VERSION}\n}\n`;
}
