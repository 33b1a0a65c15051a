import { join, posix } from 'node:path';
import type { Check } from './chat-checks.js';
import { readText } from './files.js';
import { lastSegment, listAncestors, withSlashes } from './path-rules.js';
import { isOutsideProject } from './review-code.js';
import type { ReviewJob } from './review-story.js';

// The project's packages, and which of them a check covers.

const MANIFESTS = [
  'package.json',
  'pyproject.toml',
  'requirements.txt',
  'Cargo.toml',
  'go.mod',
  'Gemfile',
  'composer.json',
  'pubspec.yaml',
  'pom.xml',
  'build.gradle',
  'build.gradle.kts',
  'mix.exs',
  'Package.swift',
];

const NAME = /^\s*\{?\s*"?name"? ?[:=] ?"([^"]+)"/m;

export function isManifest(path: string): boolean {
  return MANIFESTS.includes(lastSegment(path));
}

export function isWithinPackage(folder: string, outer: string): boolean {
  return outer === '.' || `${folder}/`.startsWith(`${outer}/`);
}

/** The text of each, by its path in the project, at the end of the range. */
export function readManifests({ history, range, files }: ReviewJob): Map<string, string> {
  const { git, top } = history;
  const patterns = MANIFESTS.map((name) => `:(glob)**/${name}`);
  const listed = git.list(['ls-files', '-z', `--with-tree=${range.head}`, '--', ...patterns]);
  const texts = range.hasWorkTree
    ? listed.map((path) => readText(join(top, path), Infinity))
    : git.readBlobs(listed.map((path) => `${range.head}:${path}`)).map((bytes) => bytes?.toString());
  return new Map([
    ...listed.map((path, index): [string, string] => [history.toProjectPath(path), texts[index] ?? '']),
    ...files
      .filter(({ path }) => isManifest(path))
      .map(({ path, source }): [string, string] => [path, source.join('\n')]),
  ]);
}

/** A package is known by its folder, which is `.` for the project's own. */
export class Packages {
  private readonly byFolder = new Map<string, { name?: string; text: string }>();

  constructor(manifests: Map<string, string>) {
    for (const [path, manifest] of manifests) {
      const text = `${this.byFolder.get(posix.dirname(path))?.text ?? ''}\n${manifest}`;
      this.byFolder.set(posix.dirname(path), { name: NAME.exec(text)?.[1], text });
    }
  }

  /** The package that holds a path. A path that CAM cannot place is the project's. */
  find(path: string): string {
    const folder = posix.normalize(withSlashes(path)).replace(/\/$/, '');
    return isOutsideProject(path)
      ? '.'
      : (listAncestors(folder).find((one) => this.byFolder.has(one)) ?? '.');
  }

  /** Those that a check picked by name or folder, or else the one in which it ran. */
  listCheckedBy({ folder, picked }: Check['runs'][number]): string[] {
    const found = picked.map(
      (word) =>
        [...this.byFolder].find(([path, { name = path }]) =>
          [name, lastSegment(name), path, `./${path}`].includes(word),
        )?.[0] ?? this.find(folder),
    );
    return found.length > 0 ? found : [this.find(folder)];
  }

  /** Checking a package also runs the code below it, and that of the project's packages on which it depends. */
  isCoveredBy(folder: string, checked: string): boolean {
    const name = this.byFolder.get(folder)?.name;
    return (
      isWithinPackage(folder, checked) ||
      (name !== undefined && (this.byFolder.get(checked)?.text.includes(`"${name}":`) ?? false))
    );
  }
}
