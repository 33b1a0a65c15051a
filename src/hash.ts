import { hash } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

export function md5(text: string): string {
  return hash('md5', text);
}

/** A short fingerprint of plain data. */
export function digest(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}

/** An id in the shape of a UUID that is the same wherever it is derived. */
export function derivedId(...parts: unknown[]): string {
  return digest(...parts).replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
}
