export const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  partial: 3,
  /** Only a sync in the background: trying again later may help. */
  offline: 75,
  interrupted: 130,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** What went wrong, for code to choose by. Messages are for people alone. */
export type Kind =
  | 'usage'
  | 'not-found'
  | 'unreadable'
  | 'unwritable'
  | 'too-large'
  | 'newer-format'
  | 'damaged'
  | 'missing'
  | 'conflict'
  | 'unsafe'
  | 'busy'
  | 'git'
  | 'partial-clone'
  | 'interrupted';

/** A failure that the user can act on. */
export class CamError extends Error {
  readonly exitCode: ExitCode = EXIT.failed;

  constructor(
    readonly kind: Kind,
    message: string,
    /** What to do about it, as a sentence. */
    readonly repair?: string,
  ) {
    super(message);
  }
}

export class UsageError extends CamError {
  override readonly exitCode = EXIT.usage;

  constructor(message: string, repair?: string) {
    super('usage', message, repair);
  }
}

/** Stops the whole run, where another failure would cost only one chat. */
export class FatalError extends CamError {}

export class Interrupted extends FatalError {
  override readonly exitCode = EXIT.interrupted;

  constructor() {
    super('interrupted', 'Interrupted. Nothing was changed.');
  }
}

/** Something that could not be read or used, while the rest of the work went on. */
export interface Problem {
  kind: Kind;
  /** The chat, file or folder. */
  subject: string;
  /** It kept CAM from listing the chats in Cursor's database. */
  hidesChats?: boolean;
  message: string;
  repair?: string;
}

const REPAIRS: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space and run the command again.',
  EDQUOT: 'The disk quota is used up. Free some space and run the command again.',
  EFBIG: 'The file is larger than this system allows. Raise the limit and run the command again.',
  EROFS: 'The file system is read-only. Make it writable and run the command again.',
  EACCES: 'Check the permissions and run the command again.',
  EPERM: 'Check the permissions and run the command again.',
  EBUSY: 'Close it in your editor, or let a virus scan or a cloud sync end, and run the command again.',
  ENOENT: 'It was moved or deleted. Run the command again.',
};

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** A failure that is expected in use, as a value. Anything else is a bug, and is thrown on. */
export function toProblem(error: unknown, subject = ''): Problem {
  if (error instanceof CamError) {
    return { kind: error.kind, subject, message: error.message, repair: error.repair };
  }
  const { syscall, message } = error as NodeJS.ErrnoException;
  if (syscall === undefined) throw error;
  const repair = REPAIRS[errorCode(error) ?? ''] ?? 'Check that path and run the command again.';
  return { kind: 'unreadable', subject, message: `${message}.`, repair };
}

export function describeProblem({ subject, message, repair }: Omit<Problem, 'kind'>): string {
  return [message.includes(subject) ? '' : `${subject}:`, message, repair].filter(Boolean).join(' ');
}

export function explain(error: unknown): string {
  return describeProblem(toProblem(error));
}

/** Runs one item's work, so that its failure is named and does not stop the others. */
export function attempt<T>(subject: string, problems: Problem[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return noteFailure(error, subject, problems);
  }
}

export function noteFailure(error: unknown, subject: string, problems: Problem[]): undefined {
  if (error instanceof FatalError) throw error;
  problems.push(toProblem(error, subject));
  return undefined;
}
