import anyAscii from 'any-ascii';
import { SECRET_MARKER } from './redact-marker.js';

const LENGTH = 50;

/** A title as part of a file name: transliterated, never empty, and valid on every system. */
export function slugify(title: string): string {
  const words =
    anyAscii(title.replace(SECRET_MARKER, ' '))
      .toLowerCase()
      .replace(/['`]/g, '')
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join('-');
  if (slug.length <= LENGTH) return slug || 'chat';
  const cut = slug.lastIndexOf('-', LENGTH);
  return slug.slice(0, cut > 0 ? cut : LENGTH);
}
