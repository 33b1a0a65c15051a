import type { Archive } from './archive.js';
import { indexFiles, leftoverFiles, planPages } from './archive-derived.js';
import { INDEX, MANIFEST, REGISTRY } from './archive-layout.js';
import { isOwnManifest } from './archive-manifest.js';
import { formatRegistry } from './archive-registry.js';
import { hasConflictMarkers } from './git-conflict-markers.js';
import { damage, FIX, hint, type Finding } from './doctor-finding.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';
import type { RedactRules } from './redact.js';
import { countKinds, scrubChat } from './redact-chat.js';
import { listChats, type RegisteredChat } from './registry-chats.js';
import { renderChat, type Page } from './render-chat.js';
import type { Listed, Summary } from './registry-listing.js';
import { plural, sameLayoutAside } from './text.js';
import { findAll } from './text-edits.js';

/** GitHub starts to warn here. */
const LARGE_FILE = 50_000_000;

/** The command that restores files of the archive from git. */
type Restore = (names: string[]) => string;

export class ArchiveCheck {
  readonly findings: Finding[] = [];

  constructor(
    private readonly archive: Archive,
    private readonly rules: RedactRules,
    private readonly restore: Restore,
  ) {}

  run(): Finding[] {
    const { archive, findings } = this;
    for (const problem of archive.problems) {
      findings.push(damage('unsafe-file', describeProblem(problem), 'Remove that file.'));
    }
    if (archive.recordsOnDisk.length === 0 && !isOwnManifest(archive.folder.read(MANIFEST) ?? '')) {
      return [
        ...findings,
        hint(
          'not-adopted',
          'This archive is from the Python tool, and is not redacted or checked yet.',
          'cam export',
        ),
      ];
    }
    const entries = listChats(archive.registry);
    const pages = planPages(archive, entries);
    for (const clash of archive.clashes) findings.push(damage('codes', clash.replace(/\. .*/, '.'), FIX));
    for (const id of archive.strays) {
      findings.push(damage('codes', `${archive.fileNames(id).raw} has no record in ${REGISTRY}.`, FIX));
    }
    const chats = entries.flatMap((entry): Listed[] => {
      const summary = this.checkChat(entry, pages.get(entry.id)!) ?? archive.manifest.get(entry.id);
      return summary ? [{ ...entry, ...summary }] : [];
    });
    for (const name of leftoverFiles(archive, entries)) {
      findings.push(damage('leftover', `${name} belongs to a chat that was forgotten or renamed.`, FIX));
    }
    this.checkIndexes(chats);
    return findings;
  }

  private checkChat(entry: RegisteredChat, page: Page): Summary | undefined {
    const { archive, findings } = this;
    const summary = this.checkSource(entry);
    if (!summary) return undefined;
    const { secrets } = scrubChat(archive.filesOf(entry.id), this.rules);
    const kinds = Object.keys(countKinds(secrets)).join(', ');
    if (secrets.size > 0) {
      findings.push(
        damage(
          'secret',
          `${entry.code} holds ${plural(secrets.size, 'secret')} (${kinds}). If it was ever pushed, revoke it.`,
          FIX,
        ),
      );
    }

    const markdown = attempt(entry.markdown, [], () => archive.folder.read(entry.markdown));
    if (markdown === undefined) findings.push(damage('markdown', `${entry.markdown} is missing.`, FIX));
    else if (!sameLayoutAside(markdown, renderChat(summary.chat, page))) {
      findings.push(damage('markdown', `${entry.markdown} does not match its source.`, FIX));
    }
    return summary.summary;
  }

  /** `raw/` and `state/` are the truth, so only git or Cursor can bring back what they lose. */
  private checkSource(entry: RegisteredChat): ReturnType<Archive['load']> | undefined {
    const { archive, findings } = this;
    const names = archive.fileNames(entry.id);
    const files =
      (entry.source ?? 'transcript') === 'transcript' && !archive.folder.stat(names.state)
        ? [names.raw]
        : [names.raw, names.state];
    const fail = (kind: string, message: string, repair = this.restore(files)): undefined =>
      void findings.push(damage(kind, message, repair));
    for (const name of files) {
      const size = archive.folder.stat(name)?.size;
      if (size === undefined) return fail('missing', `${name} is missing.`);
      if (size > LIMITS.chatFile) {
        return fail('size', `${name} is too large for a git host.`, `cam forget ${entry.code}`);
      }
      if (size > LARGE_FILE) {
        findings.push(
          hint(
            'size',
            `${name} is ${Math.round(size / 1e6)} MB, and CAM stops at 90.`,
            'Continue in a new chat: cam handoff.',
          ),
        );
      }
      if (hasConflictMarkers(archive.folder.read(name) ?? '')) {
        return fail('conflict', `${name} has git conflict markers.`, 'cam resolve');
      }
    }
    const problems: Problem[] = [];
    const loaded = attempt(entry.code, problems, () => archive.load(entry));
    if (!loaded) return fail('structure', `${entry.code}: ${problems[0]?.message}`);
    const { lost, records, bytes } = loaded.summary;
    const recorded = archive.manifest.get(entry.id);
    if (recorded && lost > recorded.lost) {
      return fail('structure', `${names.raw} has a line that is not valid JSON.`);
    }
    if (recorded && records < recorded.records && bytes < recorded.bytes) {
      return fail(
        'count',
        `${entry.code} has ${records} message records, but ${recorded.records} were exported.`,
      );
    }
    if (lost > 0) {
      findings.push(
        hint(
          'lost',
          `${plural(lost, 'message')} of ${entry.code} could not be read from Cursor.`,
          'None needed; the place is marked.',
        ),
      );
    }
    return loaded;
  }

  private checkIndexes(chats: Listed[]): void {
    const { archive, findings } = this;
    const tidy = (name: string): Finding =>
      hint('untidy', `${name} is out of order or has extra lines, as after a merge.`, FIX);
    for (const [name, expected] of indexFiles(archive, chats)) {
      const actual = archive.folder.read(name) ?? '';
      if (sameLayoutAside(actual, expected)) continue;
      const lines = new Set(actual.split('\n').map((line) => line.trim()));
      const isComplete = expected.split('\n').every((line) => lines.has(line.trim()));
      const isSound =
        isComplete && !hasConflictMarkers(actual) && (name !== MANIFEST || parseJson(actual) !== undefined);
      findings.push(
        isSound
          ? tidy(name)
          : damage('index', `${name} is ${actual ? 'out of date or damaged' : 'missing'}.`, FIX),
      );
    }
    if (formatRegistry(archive.registry, archive.recordsOnDisk)) findings.push(tidy(REGISTRY));
    const links = findAll(
      /(?<!\\)\]\((markdown\/[^)\s/]+(?:\/[^)\s/]+)?)\)/g,
      archive.folder.read(INDEX) ?? '',
    ).map((match) => match[1]!);
    for (const target of links.filter((name) => !name.includes('%') && !archive.folder.stat(name))) {
      findings.push(damage('link', `${INDEX} links to ${target}, which does not exist.`, FIX));
    }
  }
}
