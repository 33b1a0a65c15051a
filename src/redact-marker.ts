import type { Span } from './text.js';

export interface Secret extends Span {
  kind: string;
}

export const SECRET_MARKER = /\[secret:([a-z0-9-]{1,40})\]/g;

export function formatMarker(kind: string): string {
  return `[secret:${kind}]`;
}
