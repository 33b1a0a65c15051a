export const EXIT = { done: 0, failed: 1, usage: 2, partial: 3, interrupted: 130 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A failure that the user can act on. Its message says what happened and what to do next. */
export class CamError extends Error {
  readonly exitCode: ExitCode = EXIT.failed;
}

export class UsageError extends CamError {
  override readonly exitCode = EXIT.usage;
}

/** Stops the whole run, where another failure would cost only one chat. */
export class FatalError extends CamError {}

export class Interrupted extends FatalError {
  override readonly exitCode = EXIT.interrupted;

  constructor() {
    super('Interrupted. Nothing was changed.');
  }
}

/** Something that could not be read or used, while the rest of the work went on. */
export interface Problem {
  subject: string;
  message: string;
}

export function describeProblem({ subject, message }: Problem): string {
  return message.includes(subject) ? message : `${subject}: ${message}`;
}

const ADVICE: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space and run the command again.',
  EDQUOT: 'The disk quota is used up. Free some space and run the command again.',
  EFBIG: 'The file is larger than this system allows. Raise the limit and run the command again.',
  EROFS: 'The file system is read-only. Make it writable and run the command again.',
  EACCES: 'Check the permissions and run the command again.',
  EPERM: 'Check the permissions and run the command again.',
  ENOENT: 'It was moved or deleted. Run the command again.',
};

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** The message for a failure that is expected in use. Anything else is a bug, and is thrown on. */
export function explain(error: unknown): string {
  if (error instanceof CamError) return error.message;
  const { syscall, message } = error as NodeJS.ErrnoException;
  if (syscall === undefined) throw error;
  return `${message}. ${ADVICE[errorCode(error) ?? ''] ?? 'Check that path and run the command again.'}`;
}

/** Runs one item's work, so that its failure is named and does not stop the others. */
export function attempt<T>(subject: string, problems: Problem[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof FatalError) throw error;
    problems.push({ subject, message: explain(error) });
    return undefined;
  }
}
