import stringWidth from 'fast-string-width';
import type { Ora } from 'ora';
import wrapAnsi from 'wrap-ansi';
import type { Environment, OutputStream } from './environment.js';
import {
  attempt,
  CamError,
  describeProblem,
  EXIT,
  Interrupted,
  UsageError,
  type ExitCode,
  type Problem,
} from './errors.js';
import { printable } from './text.js';

/** The columns that text takes on a terminal. The patterns for wide characters are slow to compile. */
function measureWidth(text: string): number {
  return /^[ -~\u0400-\u0482…↳—−·•]*$/.test(text) ? text.length : stringWidth(text);
}

export function fit(text: string, width: number | undefined): string {
  if (width === undefined || measureWidth(text) <= width) return text;
  const options = { hard: true, wordWrap: false, trim: false };
  return `${wrapAnsi(text.slice(0, Math.max(1, width) * 16), Math.max(1, width - 1), options).split('\n')[0]}…`;
}

/** Breaks a line at spaces, and keeps its indent. With `hard` off, a long path stays whole and can be copied. */
export function wrap(line: string, width: number | undefined, { hard = true } = {}): string[] {
  if (!width || measureWidth(line) <= width) return [line];
  return wrapAnsi(line, Math.max(2, width), { hard, trim: false })
    .split('\n')
    .map((row, index) => (index === 0 ? row.trimEnd() : row.trim()))
    .filter(Boolean);
}

export interface TableOptions {
  columns: number | undefined;
  /** The column that gives way when the terminal is narrow. */
  flexible: number;
  dress?: (cell: string, column: number, row: number) => string;
}

export function table(
  rows: string[][],
  { columns, flexible, dress = (cell) => cell }: TableOptions,
): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, measureWidth(row[column] ?? '')), 0),
  );
  const excess = widths.reduce((sum, width) => sum + width + 2, -2) - (columns ?? Infinity);
  if (excess > 0) widths[flexible] = Math.max(12, widths[flexible]! - excess);
  return rows.map((cells, row) =>
    cells
      .map((cell, column) => {
        const text = fit(cell, widths[column]);
        return dress(text, column, row) + ' '.repeat(Math.max(0, widths[column]! - measureWidth(text)));
      })
      .join('  ')
      .trimEnd(),
  );
}

/** Such as `w1-1, w1-2 and 3 more`. */
export function nameFirst(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

/** A word that a shell takes as it is. */
export function shellWord(text: string, platform: NodeJS.Platform): string {
  if (/^[\w./:+][\w./:@+-]*$/.test(text)) return text;
  if (platform !== 'win32') return `'${text.replaceAll("'", `'\\''`)}'`;
  // cmd.exe knows only double quotes. PowerShell expands between them, and takes curly quotes for straight ones.
  return /[$`"“”„]|\\$/.test(text) ? `'${text.replace(/['‘’‚‛]/g, '$&$&')}'` : `"${text}"`;
}

export type Style = Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', (text: string) => string>;

const plain = (text: string): string => text;
export const PLAIN: Style = { bold: plain, dim: plain, red: plain, green: plain, yellow: plain, cyan: plain };

function isTerminal({ vars }: Environment, stream: OutputStream): boolean {
  return stream.isTTY === true && vars.TERM !== 'dumb';
}

async function chooseStyle(env: Environment, stream: OutputStream): Promise<Style> {
  if (!isTerminal(env, stream) || env.vars.NO_COLOR) return PLAIN;
  const { Chalk } = await import('chalk');
  return new Chalk({ level: 1 });
}

export interface OutputFlags {
  json?: boolean;
  quiet?: boolean;
  verbose?: boolean;
}

/** Results go to stdout, and everything else to stderr. */
export class Output {
  private spinner: Ora | undefined;

  private constructor(
    private readonly env: Environment,
    private readonly flags: OutputFlags,
    readonly style: Style,
    private readonly errorStyle: Style,
  ) {}

  static async create(env: Environment, flags: OutputFlags): Promise<Output> {
    return new Output(env, flags, await chooseStyle(env, env.stdout), await chooseStyle(env, env.stderr));
  }

  /** Undefined in a pipe, where nothing is cut or wrapped. */
  get columns(): number | undefined {
    return this.env.stdout.isTTY ? this.env.stdout.columns || 80 : undefined;
  }

  get canAsk(): boolean {
    return Boolean(this.env.stdin.isTTY && this.env.stderr.isTTY);
  }

  /** What the user asked to see. */
  result(data: unknown, lines: () => string[]): void {
    const text = this.flags.json ? JSON.stringify(data, null, 2) : lines().join('\n');
    if (text) this.write(this.env.stdout, text);
  }

  /** An account of what was done, which `--quiet` leaves out. */
  summary(data: unknown, lines: () => string[]): void {
    this.result(data, this.flags.quiet ? () => [] : lines);
  }

  note(message: string): void {
    if (!this.flags.quiet) this.tell('', message);
  }

  /** What CAM looked at and why it chose as it did. Never chat text, so that people can post it. */
  debug = (message: string): void => {
    if (this.flags.verbose) this.write(this.env.stderr, this.errorStyle.dim(`debug: ${printable(message)}`));
  };

  /** For work that CAM can do without. A failure is told only with `--verbose`. */
  tryQuietly<T>(subject: string, work: () => T): T | undefined {
    const problems: Problem[] = [];
    const result = attempt(subject, problems, work);
    for (const problem of problems) this.debug(describeProblem(problem));
    return result;
  }

  /** What the user must see in order to answer a question, even with `--quiet`. */
  inform(lines: string[]): void {
    this.write(
      this.env.stderr,
      lines.flatMap((line) => wrap(line, this.env.stderr.columns, { hard: false })).join('\n'),
    );
  }

  /** Undefined where there is no terminal to ask on. */
  async askYes(question: string): Promise<boolean | undefined> {
    const answer = await this.ask(`${question} [y/N] `);
    return answer === undefined ? undefined : /^y(?:es)?$/i.test(answer);
  }

  /** Returns only if the user agrees. `action` names what needs their consent, for when there is no terminal. */
  async confirm(question: string, action: string): Promise<void> {
    const isAgreed = await this.askYes(question);
    if (isAgreed === undefined) {
      throw new UsageError(`${action} needs your consent.`, 'Run it on a terminal, or add --yes.');
    }
    if (!isAgreed) throw new CamError('usage', 'Nothing was published.');
  }

  warn = (message: string): void => this.tell('warning:', message, this.errorStyle.yellow);

  error(message: string): void {
    this.tell('error:', message, this.errorStyle.red);
    this.result({ error: printable(message) }, () => []);
  }

  /** Names each problem once, and gives the exit code that they call for. */
  problems(problems: Problem[]): ExitCode {
    // One chat's fault is met at each step that reads it, and the step that says most about the chat tells it.
    const covered = new Set(
      problems.flatMap(({ subject, message }) =>
        Array.from(subject.matchAll(/ /g), ({ index }) => `${subject.slice(0, index)}\0${message}`),
      ),
    );
    const fullest = problems.filter(({ subject, message }) => !covered.has(`${subject}\0${message}`));
    for (const message of new Set(fullest.map(describeProblem))) this.warn(message);
    return problems.length > 0 ? EXIT.partial : EXIT.done;
  }

  async progress(text: string): Promise<void> {
    if (this.flags.quiet || !isTerminal(this.env, this.env.stderr)) return;
    if (!this.spinner) {
      const { default: ora } = await import('ora');
      const color = this.errorStyle === PLAIN ? false : 'cyan';
      this.spinner = ora({
        stream: this.env.stderr,
        text,
        color,
        discardStdin: false,
        hideCursor: false,
      }).start();
    }
    this.spinner.text = text;
  }

  endProgress(): void {
    this.spinner?.stop();
    this.spinner = undefined;
  }

  /** Undefined where there is no terminal to ask on. */
  async ask(question: string, { isHidden = false } = {}): Promise<string | undefined> {
    const { stdin, stderr } = this.env;
    if (!this.canAsk) return undefined;
    this.endProgress();
    const { createInterface } = await import('node:readline');
    const prompt = createInterface({ input: stdin, output: isHidden ? undefined : stderr, terminal: true });
    if (isHidden) stderr.write(question);
    return new Promise((resolve, reject) => {
      // Ctrl-C and Ctrl-D both close the prompt with no answer.
      const cancel = (): void => {
        stderr.write('\n');
        reject(new Interrupted());
      };
      prompt.once('close', cancel);
      prompt.question(printable(question), (answer) => {
        prompt.off('close', cancel).close();
        if (isHidden) stderr.write('\n');
        resolve(answer.trim());
      });
    });
  }

  private tell(label: string, message: string, paint = plain): void {
    const { stderr } = this.env;
    const lines = `${label && `${label} `}${printable(message)}`
      .split('\n')
      .flatMap((line) => wrap(line, stderr.isTTY ? stderr.columns : undefined, { hard: false }));
    this.write(stderr, paint(label) + lines.join('\n').slice(label.length));
  }

  private write(stream: OutputStream, text: string): void {
    this.endProgress();
    stream.write(`${text}\n`);
  }
}
