import type { Archive } from './archive.js';
import type { LocalChat } from './cursor-chats.js';
import { stampFile } from './files.js';
import { digest } from './hash.js';
import type { ImportOptions, ImportStep } from './import-plan.js';
import type { Session } from './session.js';
import { Cache } from './user-cache.js';

/** All that one chat's plan depends on. The files are those that an import may write. */
interface Inputs {
  rest: string;
  files: string[];
  /** Cursor has the chat in those files or not at all. */
  hasNoOtherStore: boolean;
}

/** It holds no words of the chat, which may be from a branch that a `forget` has not reached. */
type CachedStep = Omit<ImportStep, 'entry' | 'title'>;

const stampInputs = ({ rest, files }: Inputs): string =>
  digest(
    rest,
    files.map((file) => [file, stampFile(file), stampFile(`${file}-wal`)]),
  );

/** Remembers the chats that need no import, so that neither side is read again until one of them changes. */
export class ImportCache {
  /** The export's cache, which also knows Cursor's stores, and drops a chat's entries when it loses text. */
  readonly shared: Cache;
  private readonly settings: string;
  private readonly inputs = new Map<string, Inputs>();

  constructor(
    { out, project }: Session,
    private readonly archive: Archive,
    private readonly options: ImportOptions,
  ) {
    this.shared = Cache.load(project.exportCache, out.debug);
    const { patterns, allow } = project.config.export.redact;
    const gaps = archive.registry.all('turn');
    this.settings = digest(options, patterns.map(String), allow, project.scope.roots, gaps);
  }

  /** The remembered step, or else the one that `plan` gives. */
  recall(
    {
      entry,
      found,
      files,
      wroteLast,
    }: { entry: ImportStep['entry']; found?: LocalChat; files: string[]; wroteLast: boolean },
    plan: () => ImportStep,
  ): ImportStep {
    const others = found?.sightings.filter(({ file }) => !files.includes(file)) ?? [];
    const rest = digest(
      this.settings,
      this.archive.stampChat(entry.id),
      wroteLast,
      others.map((sighting) => [sighting.root, sighting.fingerprint()]),
    );
    const inputs = { rest, files, hasNoOtherStore: others.length === 0 };
    // Taken before the files are read, or a change between the two would be missed.
    const stamp = stampInputs(inputs);
    const known = this.shared.get<CachedStep>(`import:${entry.id}`, stamp);
    const [listed] = known ? this.archive.list([entry]) : [];
    if (known && listed) return { ...known, entry, title: listed.title };
    this.inputs.set(entry.id, inputs);
    const step = plan();
    if (step.standing === 'same' && step.action === 'unchanged' && !step.sidebarObstacle) {
      this.store(step, stamp);
    }
    return step;
  }

  /** A chat that was just written whole into files is as the archive has it, so that is saved too. */
  save(done: ImportStep[]): void {
    for (const step of done) {
      const { entry, action, cli, standing } = step;
      const inputs = this.inputs.get(entry.id);
      const isWhole = action === 'added' && ['missing', 'same'].includes(standing) && !this.options.sidebar;
      if (!isWhole || !inputs?.hasNoOtherStore) continue;
      const store = cli?.outcome === 'written' ? { ...cli, outcome: 'current' as const } : cli;
      this.store({ ...step, action: 'unchanged', transcript: undefined, cli: store }, stampInputs(inputs));
    }
    this.shared.save();
  }

  private store(step: ImportStep, stamp: string): void {
    this.shared.set(`import:${step.entry.id}`, stamp, { ...step, entry: undefined, title: undefined });
  }
}
