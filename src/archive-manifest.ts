import * as v from 'valibot';
import { checkFormatVersion } from './archive-registry.js';
import { asObject, parseJson } from './json.js';
import { FORMAT_VERSION } from './registry.js';
import { SummarySchema, type Listed, type Summary } from './registry-listing.js';

const CHAT_KEY = 'chat:';

export function isOwnManifest(text: string): boolean {
  return /"formatVersion": *\d/.test(text);
}

/** The manifest is derived, so an entry that does not hold is simply worked out again. */
export function parseManifest(text: string, path: string): Map<string, Summary> {
  const manifest = asObject(parseJson(text)) ?? {};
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
