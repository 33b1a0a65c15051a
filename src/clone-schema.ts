import * as v from 'valibot';

// All that CAM remembers of a clone. It holds no chat text. See docs/architecture.md.

export const STATE_VERSION = 1;

const listOf = <I, T>(item: v.GenericSchema<I, T>) => v.optional(v.array(item), () => []);
const mapOf = <I, T>(value: v.GenericSchema<I, T>) =>
  v.pipe(
    listOf(v.tuple([v.string(), value])),
    v.transform((pairs) => new Map(pairs)),
  );

const REMOVALS = ['secret', 'text', 'turn', 'chat'] as const;
export type Removal = (typeof REMOVALS)[number];

const RemoteSchema = v.object({
  /** A remote's name, or a URL. */
  name: v.string(),
  branch: v.string(),
  /** Where a push goes, without credentials. */
  url: v.string(),
  /** The local ref that follows the branch. */
  ref: v.optional(v.string()),
  /** It is not the project's own repository, so it has other readers. */
  isPrivate: v.boolean(),
});
export type ChosenRemote = v.InferOutput<typeof RemoteSchema>;

const ChoiceSchema = v.object({
  home: v.picklist(['work-tree', 'branch']),
  /** `export.output_dir`, as the config spells it. */
  folder: v.optional(v.string()),
  /** The project's repository does not carry that folder. */
  isFolderPrivate: v.boolean(),
  /** A hash of where a folder outside the project is, since a relative path leads elsewhere after a move. */
  folderKey: v.optional(v.string()),
  remote: v.optional(RemoteSchema),
  /** Hashes, since a pattern may itself be secret. */
  patterns: v.array(v.string()),
  /** Each setting that lets more out than the defaults do, as in `project.also: ../api`. */
  grants: v.array(v.string()),
});
/** Where a person chose that a project's chats go, and under which settings. */
export type Choice = v.InferOutput<typeof ChoiceSchema>;

export const ProjectRecordSchema = v.object({
  choice: v.optional(ChoiceSchema),
  /** That of an earlier clone in this folder. It allows nothing, but giving up its privacy still needs a yes. */
  formerChoice: v.optional(ChoiceSchema),
  /** The place that a person agreed to publish to, and why they must be asked again. */
  consent: v.optional(
    v.object({ place: v.string(), lapse: v.optional(v.picklist(['settings', 'history'])) }),
  ),
  syncsInBackground: v.optional(v.boolean(), false),
  /** The name of the clone's copy of the chats branch, in CAM's part of the git folder. */
  copy: v.string(),
  /** The commit of the branch that the copy, or else that outside `folder`, last matched. */
  base: v.optional(
    v.object({ folder: v.optional(v.string()), tip: v.string(), blobs: v.record(v.string(), v.string()) }),
  ),
  /** Commits that this clone had taken in when a purge replaced them. */
  purgedTips: listOf(v.string()),
  /** Short hashes of the copy's files as CAM wrote them, and each chat's size if the folder is outside the project. See `change-mend`. */
  written: v.optional(v.record(v.string(), v.string())),
  /** What was taken out here and is still in git's history, as of that commit, until it is gone or dismissed. */
  leftInHistory: listOf(
    v.object({
      code: v.string(),
      what: v.picklist(REMOVALS),
      where: v.picklist(['branch', 'project']),
      commit: v.string(),
    }),
  ),
  /** What a teammate's forget, or damage, has taken of this person's chats, until a sync has told them. */
  notices: listOf(v.string()),
  /** The stamp of a work-tree archive that has nothing more to take in. */
  takenIn: v.optional(v.string()),
  /** Those that `cam forget` named here outside the branch, until a sync takes them in. */
  ownForgets: listOf(v.string()),
  /** The codes that were given here, on any branch, each after the workstation id that gave it. */
  codes: mapOf(v.tuple([v.string(), v.string()])),
  /** Where imports keep their undo records, within the user's state folder. The last is the one in use. */
  undoDirs: listOf(v.string()),
});
export type ProjectRecord = v.InferOutput<typeof ProjectRecordSchema>;

/** What is known of chats, whichever of the clone's projects and branches they belong to. */
export const MemorySchema = v.object({
  /** For each private chat, the one that had the mark: itself, a parent, or the chat that it is a fork of. */
  private: mapOf(v.string()),
  /** The code or label by which each chat was forgotten, here or on a branch that this clone has seen. */
  forgotten: mapOf(v.string()),
  /** The keys of the prompts of each private or forgotten chat. See `gate`. */
  keptOutPrompts: mapOf(v.string()),
  /** The registry's line for each forgotten turn, so that it holds on every branch. */
  forgottenTurns: mapOf(v.string()),
  /** For each chat, hashes of the prompts that were replaced before git had them. A transcript may still have those. */
  replacedPrompts: mapOf(v.string()),
  /** Hashes of the values that are known to be secrets. See `redact-known`. */
  secrets: listOf(v.tuple([v.number(), v.number(), v.string(), v.string()])),
  /** For the hash of each value that git was asked about, true if the code holds it, else the commit that did not. */
  inTheOpen: mapOf(v.union([v.boolean(), v.string()])),
  /** Whose each imported chat is, and where it ended. */
  imported: mapOf(
    v.object({
      workstation: v.object({
        id: v.string(),
        index: v.number(),
        label: v.optional(v.string()),
        person: v.optional(v.string()),
        name: v.optional(v.string()),
      }),
      code: v.string(),
      forkOf: v.optional(v.string()),
      end: v.string(),
      /** This clone's own fork. It is noted only so that a branch which lacks it still knows its original. */
      isOwn: v.optional(v.boolean()),
    }),
  ),
  /** The keys of the turns that this machine's Cursor has had, with spaces between. See `merge-place`. */
  turns: mapOf(v.string()),
});
export type Memory = v.InferOutput<typeof MemorySchema>;

export const CloneStateSchema = v.object({
  version: v.literal(STATE_VERSION),
  /** Stays the same when the clone moves. */
  id: v.pipe(v.string(), v.regex(/^\w+$/)),
  /** By each project's folder within the repository. */
  projects: mapOf(ProjectRecordSchema),
  ...MemorySchema.entries,
  /** The user account and the folder that it was last saved under. They serve only to notice a move. */
  account: v.optional(v.string()),
  folder: v.string(),
  /** Where the clone stood before. `left` is a hash of its last backup there, until another clone is seen in that folder. */
  formerFolders: mapOf(v.object({ noticed: v.number(), left: v.optional(v.string()) })),
  /** The folders of `project.also` whose memory has been taken over. */
  inherited: listOf(v.string()),
});
export type CloneState = v.InferOutput<typeof CloneStateSchema>;

export function recallTurns({ turns }: Memory, id: string): Set<string> {
  return new Set(turns.get(id)?.split(' '));
}

export function rememberTurns(memory: Memory, id: string, keys: string[]): void {
  memory.turns.set(id, [...new Set([...recallTurns(memory, id), ...keys])].join(' '));
}

export function rememberPrompts({ keptOutPrompts }: Memory, id: string, keys: string[]): void {
  const all = new Set([...(keptOutPrompts.get(id)?.split(' ') ?? []), ...keys]);
  if (all.size > 0) keptOutPrompts.set(id, [...all].join(' '));
}

export function inheritMemory(memory: Memory, old: Memory): void {
  for (const [id, keys] of old.turns) rememberTurns(memory, id, keys.split(' '));
  for (const [id, keys] of old.keptOutPrompts) rememberPrompts(memory, id, keys.split(' '));
  memory.private = new Map([...old.private, ...memory.private]);
  memory.forgotten = new Map([...old.forgotten, ...memory.forgotten]);
  memory.forgottenTurns = new Map([...old.forgottenTurns, ...memory.forgottenTurns]);
  memory.replacedPrompts = new Map([...old.replacedPrompts, ...memory.replacedPrompts]);
  memory.imported = new Map([...old.imported, ...memory.imported]);
  const known = new Set(memory.secrets.map(String));
  memory.secrets = memory.secrets.concat(old.secrets.filter((trace) => !known.has(String(trace))));
}

export function inheritCodes(record: ProjectRecord, old: Pick<ProjectRecord, 'codes' | 'ownForgets'>): void {
  record.codes = new Map([...old.codes, ...record.codes]);
  record.ownForgets = [...new Set([...old.ownForgets, ...record.ownForgets])];
}

/** The place that keeps the chats from the project's own readers, if there is one. */
export function findPrivatePlace({ remote, folder, isFolderPrivate: isPrivate }: Choice): string | undefined {
  if (remote) return remote.isPrivate ? namePlace(remote) : undefined;
  return isPrivate ? folder : undefined;
}

export function namePlace({ branch, url }: Pick<ChosenRemote, 'branch' | 'url'>): string {
  return `${branch} at ${url}`;
}
