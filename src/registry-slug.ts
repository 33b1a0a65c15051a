import { createRequire } from 'node:module';
import { SECRET_MARKER } from './redact-marker.js';

const LENGTH = 50;

/** The table is half a megabyte, and most runs name no file. */
function transliterate(text: string): string {
  if (/^[ -~]*$/.test(text)) return text;
  const load = createRequire(import.meta.url);
  return (load('../dist/any-ascii.cjs') as typeof import('any-ascii')).default(text);
}

/** A title as part of a file name: transliterated, never empty, and valid on every system. */
export function slugify(title: string): string {
  const words =
    transliterate(title.replace(SECRET_MARKER, ' '))
      .toLowerCase()
      .replace(/['`]/g, '')
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join('-');
  if (slug.length <= LENGTH) return slug || 'chat';
  const cut = slug.lastIndexOf('-', LENGTH);
  return slug.slice(0, cut > 0 ? cut : LENGTH);
}
