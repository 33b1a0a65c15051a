import { dirname, join } from 'node:path';
import { parse as parseLeniently } from 'jsonc-parser';
import * as v from 'valibot';
import {
  CloneStateSchema,
  findPrivatePlace,
  inheritCodes,
  inheritMemory,
  ProjectRecordSchema,
  STATE_VERSION,
  type CloneState,
  type ProjectRecord,
} from './clone-schema.js';
import type { Environment } from './environment.js';
import { attempt, CamError, toProblem } from './errors.js';
import { listFolder, readText, realPath, stampFile, writeAtomic } from './files.js';
import { findRepository, isRepository } from './git-repository.js';
import { digest } from './hash.js';
import { asArray, asObject, dig, parseJson } from './json.js';
import { LIMITS } from './limits.js';
import { findWorkstationId, readWorkstationId, userFolders } from './user-state.js';

const STATE = 'state.json';
/** The folder of the clone's copy of the chats branch. A second project's has a suffix. */
export const COPY = 'archive';

/** A state file that cannot be used. */
class DamagedState extends CamError {
  constructor(
    readonly file: string,
    hasBackup = false,
  ) {
    super(
      'damaged',
      `${file} is damaged. It records where this clone's chats may go and which are private or forgotten, so nothing is exported or published.`,
      hasBackup
        ? 'To restore it from the copy in your state folder, run: cam doctor --fix'
        : 'Restore it from a backup. Without one, cam doctor --fix --accept-settings keeps what can still be read. You may then have to name a private place again, and a chat that only this file kept out would be exported.',
    );
  }
}

/** The folder that a clone is known by, and where its own files are. A project without git has them in the user's folders. */
export function locateClone(
  env: Environment,
  root: string,
): { folder: string; dir: string; cacheDir: string } {
  const repository = findRepository(env, root);
  if (!repository) {
    const folder = realPath(root);
    return {
      folder,
      dir: locateBackup(env, folder),
      cacheDir: join(userFolders(env).cache, 'projects', digest(folder)),
    };
  }
  const dir = join(repository.common, 'cam');
  return { folder: repository.mainTop ?? repository.common, dir, cacheDir: join(dir, 'cache') };
}

function locateBackup(env: Environment, folder: string): string {
  return join(userFolders(env).state, 'clones', digest(folder));
}

function serialise(state: CloneState): string {
  return `${JSON.stringify(state, (_, value: unknown) => (value instanceof Map ? [...value] : value))}\n`;
}

/** The branch's last commit is of no use to another clone. Consent goes with it, since that commit is how a purge is noticed. */
function toBackup(state: CloneState): string {
  const projects = [...state.projects].map(
    ([key, record]) => [key, { ...record, base: undefined, consent: undefined, written: undefined }] as const,
  );
  return serialise({ ...state, projects: new Map(projects) });
}

/** The same for a state and its backup, whatever the order of their fields. */
function hashBackup(state: CloneState): string {
  return digest(toBackup(v.parse(CloneStateSchema, JSON.parse(toBackup(state)))));
}

/** Reads a file that holds marks, which is never simply to be deleted. */
export function readMarks<T>(file: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  const text = readText(file, LIMITS.chatRows);
  if (text === undefined) return undefined;
  const value = parseJson(text);
  if (Number(dig(value, 'version')) > STATE_VERSION) {
    throw new CamError(
      'newer-format',
      `${file} was written by a newer CAM.`,
      'Update CAM; nothing was changed.',
    );
  }
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  throw new DamagedState(file);
}

/** Fills in what an older CAM remembered, and gives a function that removes its files once that is saved. */
export type CarryOver = (clone: Clone) => (() => void) | undefined;

/**
 * The one state of a clone, which its worktrees share. It lives in the git folder, so it moves with the clone.
 * A backup in the user's state folder keeps the marks for the next clone in the same folder.
 */
export class Clone {
  readonly folder: string;
  readonly dir: string;
  readonly cacheDir: string;
  state!: CloneState;
  /** Commands that only read go on with the backup, or with nothing. */
  damage: CamError | undefined;
  private readonly file: string;
  private stamp = '';
  private backups: CloneState[] | undefined;
  private savedText = '';
  private cleanUp: (() => void) | undefined;

  /** `key` is the project's folder within the repository. `inheritsFrom` are folders where the clone may have stood. */
  constructor(
    private readonly env: Environment,
    root: string,
    readonly key: string,
    private readonly inheritsFrom: string[],
    private readonly carryOver: CarryOver,
  ) {
    ({ folder: this.folder, dir: this.dir, cacheDir: this.cacheDir } = locateClone(env, root));
    this.file = join(this.dir, STATE);
    this.load();
  }

  get record(): ProjectRecord {
    return this.state.projects.get(this.key)!;
  }

  /** Also throws away every change that was not saved. */
  load(): void {
    this.stamp = stampFile(this.file);
    [this.damage, this.cleanUp, this.savedText] = [undefined, undefined, ''];
    try {
      this.read();
    } catch (error) {
      const { kind, message, repair } = toProblem(error);
      const backup = attempt('', [], () => this.readBackup(this.folder));
      this.damage =
        error instanceof DamagedState
          ? new DamagedState(error.file, backup !== undefined)
          : new CamError(kind, message, repair);
      this.state = backup ?? this.create();
      this.addRecord();
    }
  }

  /** For the holder of the lock: takes in what other processes have saved. */
  refresh(): void {
    if (stampFile(this.file) !== this.stamp) this.load();
  }

  requireSound(): void {
    if (this.damage) throw this.damage;
  }

  /** The caller must hold the lock. */
  save(): void {
    this.requireSound();
    this.state.account ??= readWorkstationId(this.env, true);
    const text = serialise(this.state);
    if (text === this.savedText) return;
    const backup = join(locateBackup(this.env, this.folder), STATE);
    const backupText = toBackup(this.state);
    if (backup !== this.file && backupText !== readText(backup, Infinity)) {
      writeAtomic(backup, backupText, 'private');
    }
    writeAtomic(this.file, text, 'private');
    [this.savedText, this.stamp] = [text, stampFile(this.file)];
  }

  /** Saves what was carried over from an older CAM, and removes that one's files. The caller must hold the lock. */
  finishUpgrade(): void {
    const { cleanUp } = this;
    if (!cleanUp) return;
    this.save();
    this.cleanUp = undefined;
    cleanUp();
  }

  /**
   * Whether the chats of a folder that is gone are not this clone's to go on with: the clone that stood there has only
   * moved, kept one of them out, or had a private place. If its backup cannot be read, it may have.
   */
  belongElsewhere(top: string, chats: string[]): boolean {
    const holdsOn = (other: CloneState): boolean =>
      isRepository(other.folder) ||
      [...other.projects.values()].some(({ choice }) => choice && findPrivatePlace(choice)) ||
      chats.some((id) => other.private.has(id) || other.forgotten.has(id));
    return attempt(top, [], () => this.listClonesOf(top, this.readBackup(top)).some(holdsOn)) ?? true;
  }

  /** The backups of the clone that worked in a folder: its `last` from there, and those from wherever it has moved since. */
  private listClonesOf(folder: string, last: CloneState | undefined): CloneState[] {
    const moved = (this.backups ??= this.readAllBackups()).filter(
      (other) => other.folder !== this.folder && other.formerFolders.get(folder)?.left,
    );
    return last ? [last, ...moved] : moved;
  }

  /** Of all this user's clones, as far as they can be read. */
  private readAllBackups(): CloneState[] {
    const folder = dirname(locateBackup(this.env, this.folder));
    return listFolder(folder).flatMap(
      ({ name }) => attempt(name, [], () => readMarks(join(folder, name, STATE), CloneStateSchema)) ?? [],
    );
  }

  /** Replaces a damaged file with the backup or, if the user accepts the loss, with what can still be read of it. */
  repair(acceptsLoss: boolean): void {
    const { damage } = this;
    if (!(damage instanceof DamagedState)) return this.requireSound();
    if (!attempt('', [], () => this.readBackup(this.folder))) {
      if (!acceptsLoss) throw damage;
      const fields = asObject(parseLeniently(readText(damage.file, LIMITS.chatRows) ?? '')) ?? {};
      for (const [name, value] of Object.entries(fields)) {
        for (const item of asArray(value)) {
          const part = v.safeParse(CloneStateSchema, {
            version: STATE_VERSION,
            id: 'part',
            folder: '',
            [name]: [item],
          });
          if (part.success) this.inherit(part.output);
        }
      }
    }
    this.damage = undefined;
    this.save();
  }

  private create(): CloneState {
    return v.parse(CloneStateSchema, {
      version: STATE_VERSION,
      id: digest(this.folder),
      folder: this.folder,
    });
  }

  private readBackup(folder: string): CloneState | undefined {
    return readMarks(join(locateBackup(this.env, folder), STATE), CloneStateSchema);
  }

  private read(): void {
    this.backups = undefined;
    const own = readMarks(this.file, CloneStateSchema);
    const state = (this.state = own ?? this.create());
    if (own) this.savedText = serialise(own);

    const account = findWorkstationId(this.env);
    const isSameAccount = state.account === account;
    if (!own || !isSameAccount || state.folder !== this.folder) {
      // Another machine's Cursor has had other turns, and other folders.
      if (!isSameAccount) {
        for (const map of [state.turns, state.formerFolders]) map.clear();
      } else if (state.folder !== this.folder) {
        state.formerFolders.set(state.folder, { noticed: this.env.now(), left: hashBackup(state) });
      }
      [state.account, state.folder] = [account, this.folder];
      state.formerFolders.delete(this.folder);
      const earlier = this.readBackup(this.folder);
      if (earlier) this.inherit(earlier);
    }
    for (const folder of this.inheritsFrom.filter((one) => !state.inherited.includes(one))) {
      // Only once, so that a mark that is cleared stays cleared.
      const earlier = this.readBackup(folder);
      if (earlier) this.inherit(earlier);
      state.inherited.push(folder);
    }
    for (const [folder, former] of state.formerFolders) this.checkFormerFolder(folder, former);
    if (this.addRecord()) this.cleanUp = this.carryOver(this);
  }

  /** Once another clone has stood or worked in a former folder, as the original of a copy does, its chats are that clone's. */
  private checkFormerFolder(folder: string, former: { left?: string }): void {
    const last = this.readBackup(folder);
    if (isRepository(folder) || (last && hashBackup(last) !== former.left)) former.left = undefined;
    if (former.left) return;
    // A copy may hold unsent chats that have since been marked in the original, where Cursor has them.
    for (const other of this.listClonesOf(folder, last)) {
      for (const marks of ['private', 'forgotten'] as const) {
        this.state[marks] = new Map([...other[marks], ...this.state[marks]]);
      }
    }
  }

  /** Gives a project a record, and tells whether it lacked one. */
  private addRecord(key = this.key, undoDirs = [`undo/${digest(this.state.id, key)}`]): boolean {
    const { projects } = this.state;
    if (projects.has(key)) return false;
    const isTaken = key !== '' || [...projects.values()].some(({ copy }) => copy === COPY);
    const copy = isTaken ? `${COPY}-${digest(key).slice(0, 8)}` : COPY;
    projects.set(key, v.parse(ProjectRecordSchema, { copy, undoDirs }));
    return true;
  }

  /** Takes over all that keeps chats in, and nothing that lets them out. */
  private inherit(earlier: CloneState): void {
    inheritMemory(this.state, earlier);
    for (const [key, old] of earlier.projects) {
      this.addRecord(key, old.undoDirs);
      const record = this.state.projects.get(key)!;
      inheritCodes(record, old);
      if (!record.choice) record.formerChoice ??= old.choice ?? old.formerChoice;
    }
  }
}
