import type { Archive } from './archive.js';
import {
  indexFiles,
  isReformattedManifest,
  joinFormats,
  leftoverFiles,
  planPages,
} from './archive-derived.js';
import { INDEX, MANIFEST, PRETTIER_CONFIG, REGISTRY, type ArchiveFolder } from './archive-folder.js';
import { formatRegistry } from './archive-registry.js';
import { awaitsUpgrade, isOutdated } from './archive-upgrade.js';
import { parseChat } from './cursor-parse.js';
import { attempt, describeProblem, toProblem, type Problem } from './errors.js';
import { Git } from './git.js';
import { hasConflictMarkers } from './git-conflict-markers.js';
import { findLastVersion } from './git-history.js';
import { findTopLevel } from './git-repository.js';
import { parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { gitOnArchive } from './output-reports.js';
import type { RedactRules } from './redact.js';
import { countKinds, redactChat } from './redact-chat.js';
import { listChats, PYTHON_FORMAT, type RegisteredChat } from './registry.js';
import type { Listed, Summary } from './registry-listing.js';
import { renderChat, type Page } from './render-chat.js';
import type { Session } from './session.js';
import { plural, sameLayoutAside, stripFormatting } from './text.js';

export interface Finding {
  /** Damage fails the check. A hint does not. */
  level: 'damage' | 'hint';
  kind: string;
  message: string;
  repair: string;
}

export const FIX = 'cam doctor --fix';

export function damage(kind: string, message: string, repair: string): Finding {
  return { level: 'damage', kind, message, repair };
}

export function hint(kind: string, message: string, repair: string): Finding {
  return { level: 'hint', kind, message, repair };
}

/** Whether a line of a damaged file still says something: a whole message, or any part of a person's record. */
function isWork(name: string, line: string): boolean {
  return name === REGISTRY ? /\}|label|forgotten|workstation/.test(line) : parseJson(line) !== undefined;
}

/** The repair for a damaged file. Git's version is advised only where taking it would discard nothing. */
export function adviseRestore(session: Session, folder: ArchiveFolder, name: string): string {
  if (session.project.home === 'branch') return 'cam sync';
  const { git, path } = gitOnArchive(session);
  const problems: Problem[] = [];
  const [known] =
    (findTopLevel(folder.dir) &&
      attempt(name, problems, () => new Git(session.env, folder.dir).readBlobs([`:./${name}`]))) ||
    [];
  if (problems[0]) return `Mend ${path(name)} by hand. ${describeProblem(problems[0])}`;
  const text = folder.read(name, Infinity);
  if (known === undefined) {
    if (text !== undefined) return `Mend ${path(name)} by hand: git has no version of it.`;
    const commit = attempt(name, [], () => findLastVersion(new Git(session.env, folder.dir), name));
    return commit ? `${git} checkout ${commit.slice(0, 12)} -- ${path(name)}` : 'cam export';
  }
  if (known.toString() === text) {
    return `Mend ${path(name)} by hand, or take an earlier version from: ${git} log -p -- ${path(name)}`;
  }
  const lines = new Set(
    known
      .toString()
      .split('\n')
      .map((line) => line.trim()),
  );
  const holdsWork = text?.split('\n').some((line) => !lines.has(line.trim()) && isWork(name, line));
  return holdsWork
    ? `Mend ${path(name)} by hand, since it holds changes that git does not have. To see them: ${git} diff -- ${path(name)}`
    : `${git} checkout -- ${path(name)}`;
}

/** GitHub starts to warn here. */
const LARGE_FILE = 50_000_000;

/** Gives the repair for a damaged file of the archive. */
type Restore = (name: string) => string;

/** `raw/` and `state/` are the truth, so only git or Cursor can bring back what they lose. */
function checkFiles(
  archive: Archive,
  { id, source = 'transcript' }: RegisteredChat,
  restore: Restore,
): Finding[] {
  const { raw, state } = archive.fileNames(id);
  return (source === 'transcript' && !archive.folder.stat(state) ? [raw] : [raw, state]).flatMap((name) => {
    const size = archive.folder.stat(name)?.size;
    if (size === undefined) return damage('missing', `${name} is missing.`, restore(name));
    if (size > LIMITS.chatFile) return damage('size', `${name} is too large for a git host.`, restore(name));
    if (size <= LARGE_FILE) return [];
    return hint(
      'size',
      `${name} is ${Math.round(size / 1e6)} MB, and CAM stops at 90.`,
      'Continue in a new chat: cam handoff.',
    );
  });
}

function checkCounts(
  archive: Archive,
  { id, code }: RegisteredChat,
  { lost, records, bytes }: Summary,
  restore: Restore,
): Finding[] {
  const recorded = archive.manifest.get(id);
  const { raw, state } = archive.fileNames(id);
  if (recorded && lost > recorded.lost) {
    return [damage('structure', `${raw} has a line that is not valid JSON.`, restore(raw))];
  }
  if (recorded && records < recorded.records && bytes < recorded.bytes) {
    const repairs = [raw, state].filter((name) => archive.folder.stat(name)).map(restore);
    const repair = repairs.find((one) => one.startsWith('git')) ?? repairs.join(' ');
    return [
      damage(
        'count',
        `${code} has ${records} message records, but ${recorded.records} were exported.`,
        repair,
      ),
    ];
  }
  const message = `${plural(lost, 'message')} of ${code} could not be read from Cursor.`;
  return lost > 0 ? [hint('lost', message, 'None needed; the place is marked.')] : [];
}

function checkPage(archive: Archive, { id, markdown: name }: RegisteredChat, rendered: string): Finding[] {
  const actual = archive.folder.read(name, Infinity);
  if (actual === undefined) return [damage('markdown', `${name} is missing.`, FIX)];
  // As it reads back from a file, where half of a surrogate pair does not survive.
  const expected = Buffer.from(rendered).toString();
  if (sameLayoutAside(actual, expected) || (actual.includes(id) && awaitsUpgrade(archive, name, actual))) {
    return [];
  }
  if (stripFormatting(actual) === stripFormatting(expected)) {
    return [hint('untidy', `${name} was reformatted.`, FIX)];
  }
  const message = `${name} does not match its source. If you wrote in it, move your words to a file of your own first.`;
  return [damage('markdown', message, FIX)];
}

function checkChat(
  archive: Archive,
  entry: RegisteredChat,
  page: Page,
  rules: RedactRules,
  restore: Restore,
): { findings: Finding[]; summary?: Summary } {
  const findings = checkFiles(archive, entry, restore);
  const isSound = (): boolean => findings.every(({ level }) => level === 'hint');
  if (!isSound()) return { findings };
  try {
    const sources = archive.readSources(entry.id);
    const chat = parseChat(sources);
    const summary = archive.summarise(entry, chat);
    findings.push(...checkCounts(archive, entry, summary, restore));
    if (!isSound()) return { findings };

    const { secrets } = redactChat(sources, rules);
    const held = `${plural(secrets.size, 'secret')} (${Object.keys(countKinds(secrets)).join(', ')})`;
    if (secrets.size > 0) {
      findings.push(damage('secret', `${entry.code} holds ${held}. If it was ever pushed, revoke it.`, FIX));
    }
    findings.push(...checkPage(archive, entry, renderChat(chat, page).toString()));
    return { findings, summary };
  } catch (error) {
    const { kind, message, repair = '' } = toProblem(error);
    if (kind === 'conflict') return { findings: [damage(kind, message, 'cam resolve')] };
    const advice = kind === 'damaged' ? restore(archive.fileNames(entry.id).state) : repair;
    return { findings: [damage('structure', `${entry.code}: ${message}`, advice)] };
  }
}

/** Whether an index still says all that it should, whatever a merge, a formatter or a hook did to it. */
function isComplete(name: string, actual: string, expected: string): boolean {
  if (hasConflictMarkers(actual)) return false;
  if (name === MANIFEST && isReformattedManifest(actual)) return true;
  if (name === MANIFEST && parseJson(joinFormats(actual)) === undefined) return false;
  // A final newline changes a chat's size, and nothing that it says.
  const tidy = (line: string): string => line.replace(/"bytes":\d+|(?<="formatVersion": )\d+/, '').trim();
  if (name === INDEX && stripFormatting(actual) === stripFormatting(expected)) return true;
  const key = name === INDEX ? stripFormatting : tidy;

  const lines = new Set([...actual.split('\n'), ''].map(key));
  return expected.split('\n').every((line) => lines.has(key(line)));
}

function checkIndexes(archive: Archive, chats: Listed[]): Finding[] {
  const untidy = (name: string): Finding =>
    hint('untidy', `${name} is not as CAM writes it, as after a merge or a formatter.`, FIX);

  const findings = indexFiles(archive, chats).flatMap(([name, expected]) => {
    const actual = archive.folder.read(name) ?? '';
    if (
      name === PRETTIER_CONFIG ||
      sameLayoutAside(actual, expected) ||
      awaitsUpgrade(archive, name, actual)
    ) {
      return [];
    }
    return isComplete(name, actual, expected)
      ? untidy(name)
      : damage('index', `${name} is ${actual ? 'out of date or damaged' : 'missing'}.`, FIX);
  });
  if (formatRegistry(archive.registry, archive.recordsOnDisk)) findings.push(untidy(REGISTRY));
  const links =
    archive.folder.read(INDEX)?.match(/(?<=(?<!\\)\]\()markdown\/[^)\s/%]+(?:\/[^)\s/%]+)?(?=\))/g) ?? [];
  const dead = links.filter((name) => !archive.folder.stat(name));
  return [
    ...findings,
    ...dead.map((name) => damage('link', `${INDEX} links to ${name}, which does not exist.`, FIX)),
  ];
}

export function findDamage(archive: Archive, rules: RedactRules, restore: Restore): Finding[] {
  const unsafe = archive.problems.map((problem) =>
    damage('unsafe-file', describeProblem({ ...problem, repair: undefined }), 'Remove that file.'),
  );
  if (archive.format === PYTHON_FORMAT) {
    return [
      ...unsafe,
      hint(
        'not-adopted',
        'This archive is from the Python tool, and is not redacted or checked yet.',
        'cam export',
      ),
    ];
  }
  const entries = listChats(archive.registry);
  const pages = planPages(archive, entries);
  const checked = entries.map((entry) => ({
    entry,
    ...checkChat(archive, entry, pages.get(entry.id)!, rules, restore),
  }));
  const chats = checked.flatMap(({ entry, summary = archive.manifest.get(entry.id) }) =>
    summary ? { ...entry, ...summary } : [],
  );
  const older = `The archive is in format ${archive.format}. The next command that writes upgrades it, and writes its pages anew. If you wrote in one, move your words to a file of your own first.`;
  return [
    ...unsafe,
    ...(isOutdated(archive) ? [hint('older', older, FIX)] : []),
    ...archive.clashes.map(({ problem }) => damage('codes', problem, FIX)),
    ...archive.strays.map((id) =>
      damage('codes', `${archive.fileNames(id).raw} has no record in ${REGISTRY}.`, FIX),
    ),
    ...checked.flatMap(({ findings }) => findings),
    ...leftoverFiles(archive, entries).map((name) =>
      damage('leftover', `${name} belongs to a chat that was forgotten or renamed.`, FIX),
    ),
    ...checkIndexes(archive, chats),
  ];
}
