import { lstatSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { transcriptName } from './cursor-transcript-files.js';
import { CamError } from './errors.js';
import { ifPresent, listFolder, readLines, readText, stampFrom } from './files.js';
import { LIMITS } from './limits.js';

export const REGISTRY = 'registry.yaml';
export const MANIFEST = 'manifest.json';
export const INDEX = 'INDEX.md';
export const ATTRIBUTES = '.gitattributes';
export const NPM_IGNORE = '.npmignore';
export const PRETTIER_CONFIG = '.prettierrc';
/** Copies of files from before CAM that it replaced. */
export const LEGACY = 'legacy';

/** Prettier then skips every file without `@format`. It never asks that of JSON, unless read as YAML. */
export const PRETTIER_SETTINGS = `{
  "requirePragma": true,
  "overrides": [{ "files": ["*.json", ".prettierrc"], "options": { "parser": "yaml" } }]
}
`;

export const ATTRIBUTE_LINES = [
  '# Written by CAM. Lines that you add are kept.',
  '* text=auto eol=lf',
  // A diff or a tool's output in a chat has white space that `git diff --check` would refuse.
  '* -whitespace',
  // The project's own rules, such as one that sends *.jsonl to LFS, stop here, and so does `git archive`.
  '* -filter -ident !diff !merge !working-tree-encoding export-ignore',
  'raw/** -text linguist-generated',
  'state/** -text linguist-generated',
  `/${REGISTRY} merge=union`,
  `/${MANIFEST} merge=union linguist-generated`,
  `/${INDEX} merge=union`,
  'markdown/*--*.md merge=union',
  'markdown/subagents/*.md merge=union',
];

/** The files at the top of the archive that CAM writes. */
export const TOP_FILES = [REGISTRY, MANIFEST, INDEX, ATTRIBUTES, PRETTIER_CONFIG, NPM_IGNORE];

export function rawName(id: string, parent: string | undefined): string {
  return `raw/${transcriptName(id, parent, 'flat')}`;
}

export function stateName(id: string): string {
  return `state/${id}.jsonl`;
}

/** The archive's files, by their names within it. An archive comes from a pull, so no link is followed. */
export class ArchiveFolder {
  private readonly checkedFolders = new Set(['.']);

  constructor(readonly dir: string) {}

  read(name: string, limit: number = LIMITS.chatFile): string | undefined {
    return this.stat(name) && readText(this.locate(name), limit);
  }

  readLines(name: string, most?: number): string[] | undefined {
    return this.stat(name) && readLines(this.locate(name), most);
  }

  stat(name: string): Stats | undefined {
    this.checkFolder(posix.dirname(name));
    const stats = ifPresent(() => lstatSync(this.locate(name), { throwIfNoEntry: false }));
    if (stats?.isSymbolicLink()) throw this.linkError(name);
    return stats;
  }

  stamp(name: string): string {
    return stampFrom(this.stat(name));
  }

  resolve(name: string): string {
    return join(this.dir, name);
  }

  /** Gives the path of a folder in the archive, having checked that it leads nowhere else. */
  checkFolder(name: string): string {
    if (!this.checkedFolders.has(name)) this.stat(name);
    this.checkedFolders.add(name);
    return this.resolve(name);
  }

  linkError(name: string): CamError {
    return new CamError(
      'unsafe',
      `${this.resolve(name)} is a symbolic link, which CAM does not follow in an archive.`,
      'Remove it.',
    );
  }

  /** Where the current version of a file is. */
  locate(name: string): string {
    return this.resolve(name);
  }
}

export function listMarkdown(folder: ArchiveFolder): string[] {
  return ['markdown', 'markdown/subagents'].flatMap((below) =>
    listFolder(folder.checkFolder(below))
      .filter((entry) => entry.isFile() && entry.name.endsWith('.md'))
      .map(({ name }) => `${below}/${name}`),
  );
}
