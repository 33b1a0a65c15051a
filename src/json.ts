import { CamError } from './errors.js';
import { LIMITS } from './limits.js';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Gives undefined for text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text.startsWith('\uFEFF') ? text.slice(1) : text) as Json;
  } catch {
    return undefined;
  }
}

// Cursor's records have no fixed schema, so each field is narrowed where it is first read.

export function asObject(value: unknown): JsonObject | undefined {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
    ? (value as JsonObject)
    : undefined;
}

export function asArray(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

/** An empty string counts as absent, as it does in Cursor's records. */
export function asString(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function asNumber(value: unknown): number | undefined {
  return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
}

export function asObjects(value: Json | undefined): JsonObject[] {
  return asArray(value).filter((item): item is JsonObject => asObject(item) !== undefined);
}

export function asStrings(value: Json | undefined): string[] {
  return asArray(value).filter((item) => typeof item === 'string');
}

export function dig(value: Json | undefined, ...keys: string[]): Json | undefined {
  let inner = value;
  for (const key of keys) inner = asObject(inner)?.[key];
  return inner;
}

export function firstString(object: JsonObject | undefined, keys: readonly string[]): string | undefined {
  return asString(object?.[keys.find((key) => asString(object[key])) ?? '']);
}

/** Opens a JSON object that was stored inside a string, and leaves any other value as it is. */
export function unwrapJson(value: Json | undefined): Json | undefined {
  return typeof value === 'string' && value.startsWith('{') ? (parseJson(value) ?? value) : value;
}

export function isEmpty(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return !value && value !== 0;
  return (Array.isArray(value) ? value : Object.keys(value)).length === 0;
}

export function omit(object: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** Rebuilds a value from its fields' replacements, at every depth. Undefined removes a field. */
export function mapFields(value: Json, replace: (key: string, field: Json) => Json | undefined): Json {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapFields(item, replace));
  const result: JsonObject = {};
  for (const key in value) {
    const replaced = value[key] === undefined || key === '__proto__' ? undefined : replace(key, value[key]);
    if (replaced !== undefined) result[key] = mapFields(replaced, replace);
  }
  return result;
}

/** Every string, number and boolean in a value, as text. */
export function listLeaves(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(listLeaves) : [String(value)];
}

/** A value as text, with a line such as `page.title: Home` for each of its fields. */
export function formatFields(value: Json | undefined, name = ''): string {
  if (value === undefined || value === null) return '';
  if (typeof value !== 'object') return name ? `${name}: ${value}` : String(value);
  const lines = Array.isArray(value)
    ? value.map((item) => formatFields(item, name))
    : Object.entries(value).map(([key, field]) => formatFields(field, name ? `${name}.${key}` : key));
  return lines.filter(Boolean).join('\n');
}

/** Checked where data enters, so that everything after it may recurse freely. */
export function checkNesting(value: Json | undefined, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth >= LIMITS.nesting) {
    throw new CamError(
      'too-large',
      `It holds JSON nested deeper than the limit of ${LIMITS.nesting} levels.`,
    );
  }
  if (Array.isArray(value)) for (const item of value) checkNesting(item, depth + 1);
  else for (const key in value) checkNesting(value[key], depth + 1);
}
