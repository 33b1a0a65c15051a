import { join } from 'node:path';
import * as v from 'valibot';
import { readState, writeState } from './user-state.js';

const byChat = <T>(value: v.GenericSchema<T>) =>
  v.pipe(
    v.optional(v.array(v.tuple([v.string(), value])), []),
    v.transform((pairs) => new Map(pairs)),
  );

const MemorySchema = v.object({
  /** The keys of the turns that this machine's Cursor has had, with spaces between. See `merge-memory`. */
  turns: byChat(v.string()),
  /** The code or label by which each chat was forgotten here. */
  forgotten: byChat(v.string()),
  /** Those that `cam forget` named here in a work tree, until a sync takes them in. The rest may be anyone's. */
  ownForgets: v.optional(v.array(v.string()), () => []),
  /** For each private chat, the one that had the mark: itself, a parent, or the chat that it is a fork of. */
  private: byChat(v.string()),
  /** The keys of the prompts of each private or forgotten chat. See `gate`. */
  keptOutPrompts: byChat(v.string()),
  /** The codes that were given here, on any branch, each after the workstation id that gave it. */
  codes: byChat(v.tuple([v.string(), v.string()])),
  /** Whose each imported chat is, and where it ended. */
  imported: byChat(
    v.object({
      workstation: v.object({
        id: v.string(),
        index: v.number(),
        label: v.optional(v.string()),
        person: v.optional(v.string()),
      }),
      code: v.string(),
      forkOf: v.optional(v.string()),
      end: v.string(),
    }),
  ),
  /** Hashes of the values that are known to be secrets. See `redact-known`. */
  secrets: v.optional(v.array(v.tuple([v.number(), v.number(), v.string(), v.string()])), () => []),
  /** The memories of the project's former folders that this one has taken over. */
  inherited: v.optional(v.array(v.string()), () => []),
  /** The settings that kept the last export private. Patterns may be secret, so these are their hashes. */
  privacy: v.optional(
    v.object({
      place: v.optional(v.string()),
      patterns: v.array(v.string()),
      config: v.optional(v.string()),
    }),
    { patterns: [] },
  ),
});

/** What a machine remembers of a project, whatever branch is checked out. It holds no chat text. */
export type Memory = v.InferOutput<typeof MemorySchema>;

export interface MemoryPlaces {
  /** What this machine remembers of the project, for all its worktrees. */
  memoryDir: string;
  /** What it would remember if the project was once in a folder of `project.also`. */
  formerMemoryDirs: string[];
}

const loadedAs = new WeakMap<Memory, string>();

function serialise(memory: Memory): string {
  return JSON.stringify(memory, (_, value: unknown) => (value instanceof Map ? [...value] : value));
}

function readMemory(folder: string): Memory {
  return readState(join(folder, 'memory.json'), MemorySchema) ?? v.parse(MemorySchema, {});
}

export function loadMemory({ memoryDir, formerMemoryDirs }: MemoryPlaces): Memory {
  const memory = readMemory(memoryDir);
  loadedAs.set(memory, serialise(memory));
  inheritMemory(memory, formerMemoryDirs);
  return memory;
}

export function saveMemory({ memoryDir }: MemoryPlaces, memory: Memory): void {
  const text = serialise(memory);
  if (text !== loadedAs.get(memory)) writeState(join(memoryDir, 'memory.json'), JSON.parse(text));
  loadedAs.set(memory, text);
}

export function recallTurns({ turns }: Memory, id: string): Set<string> {
  return new Set(turns.get(id)?.split(' '));
}

export function rememberTurns(memory: Memory, id: string, keys: string[]): void {
  memory.turns.set(id, [...new Set([...recallTurns(memory, id), ...keys])].join(' '));
}

/** Takes over what was remembered before the project moved. Only once, so that what is lifted stays lifted. */
function inheritMemory(memory: Memory, folders: string[]): void {
  for (const folder of folders.filter((one) => !memory.inherited.includes(one))) {
    const old = readMemory(folder);
    for (const id of old.turns.keys()) rememberTurns(memory, id, [...recallTurns(old, id)]);
    memory.forgotten = new Map([...old.forgotten, ...memory.forgotten]);
    memory.ownForgets = [...new Set([...old.ownForgets, ...memory.ownForgets])];
    memory.private = new Map([...old.private, ...memory.private]);
    memory.codes = new Map([...old.codes, ...memory.codes]);
    memory.imported = new Map([...old.imported, ...memory.imported]);
    memory.secrets = memory.secrets.concat(old.secrets);
    memory.inherited.push(folder);
  }
}
