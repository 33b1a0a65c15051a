import { transcriptName } from './cursor-transcript-files.js';

export const REGISTRY = 'registry.yaml';
export const MANIFEST = 'manifest.json';
export const INDEX = 'INDEX.md';
export const ATTRIBUTES = '.gitattributes';
export const PRETTIER_CONFIG = '.prettierrc';
/** Copies of files from before CAM that it replaced. */
export const LEGACY = 'legacy';

/** Prettier then skips every file without `@format`. It never asks that of JSON, unless read as YAML. */
export const PRETTIER_SETTINGS = `{
  "requirePragma": true,
  "overrides": [{ "files": ["*.json", ".prettierrc"], "options": { "parser": "yaml" } }]
}
`;

/** A diff or a tool's output in a chat has white space that `git diff --check` would refuse. */
export const WHITESPACE_LINE = '* -whitespace';

export const ATTRIBUTE_LINES = [
  '# Written by CAM. Lines that you add are kept.',
  '* text=auto eol=lf',
  WHITESPACE_LINE,
  'raw/** -text linguist-generated',
  'state/** -text linguist-generated',
  `/${REGISTRY} merge=union`,
  `/${MANIFEST} merge=union linguist-generated`,
  `/${INDEX} merge=union`,
  'markdown/*--*.md merge=union',
  'markdown/subagents/*.md merge=union',
];

/** The files at the top of the archive that CAM writes. */
export const TOP_FILES = [REGISTRY, MANIFEST, INDEX, ATTRIBUTES, PRETTIER_CONFIG];

export function rawName(id: string, parent: string | undefined): string {
  return `raw/${transcriptName(id, parent, 'flat')}`;
}

export function stateName(id: string): string {
  return `state/${id}.jsonl`;
}
