import {
  findHereDocuments,
  splitPipelines,
  unquote,
  type HereDocument,
  type Pipeline,
} from './chat-shell-words.js';
import type { Span } from './text.js';

// What a shell command printed and wrote, as far as its words tell.

/** They print their operands. */
const PRINTERS =
  /^(?:cat|bat|head|tail|less|more|type|nl|tac|strings|base64|xxd|od|hexdump|get-content|gc|diff|sort|uniq|cut|column|paste|envsubst)$/;
/** Their first operand is a pattern or a program, and the rest are files. */
const FILTERS = /^(?:[ef]?grep|rg|ag|sed|awk|jq|yq|select-string)$/;
const SEARCHES = /^(?:[ef]?grep|rg|ag|select-string)$/;
/** They say something about their input, and print none of it. */
const SILENT = /^(?:wc|md5sum|sha\d*sum|shasum|cksum|pbcopy|xclip|wl-copy|clip|true)$/;
/** They run the command that follows them. */
const WRAPPERS =
  /^(?:sudo|env|time|timeout|nice|nohup|command|xargs|docker|podman|kubectl|ssh|wsl|(?:ba|z)?sh|pwsh|powershell|cmd|then|do|else|if|while|!|\{|\w+=.*)$/;
/** What may stand before a program's name without being its subject. */
const LAUNCHERS = /^(?:-|\d+[smh]?$)|^(?:npx|bunx|pnpm|npm|yarn|bun|exec|dlx|node)$/;
const TAKES_A_VALUE = /^-[ABCmgtdFk]$|^--(?:include|exclude|exclude-dir|glob|type)$/;
const ECHO = /^(?:echo|printf)$/;
const REDIRECT = /^[1&]?>>?$/;
const DEEPEST = 3;

/** A part of a command that is the text of a file. */
export interface WrittenText extends Span {
  path: string;
}

/** Each path is joined to the folder that the command was in at that point. */
export interface CommandEffects {
  /** The files whose text it printed, or the folder if it may have printed any file there. */
  printed: string[];
  written: WrittenText[];
  /** The folders that the paths in its searches' hits start from. */
  searched: string[];
  printsCam: boolean;
}

export function nameOf(word = ''): string {
  if (/^[a-z-]*$/.test(word)) return word;
  return unquote(word)
    .split(/[\\/]/)
    .at(-1)!
    .replace(/\.(?:exe|cmd)$/i, '')
    .toLowerCase();
}

/** An empty folder is the project's. */
export function joinFolder(folder: string, path: string): string {
  return !folder || /^(?:[/~$]|\{\{|\w+:)/.test(path) ? path : `${folder}/${path}`;
}

/** The words from the program on, if it is one of that kind. */
function findProgram(words: string[], isWanted: (name: string) => boolean, isWrapped = false): string[] {
  const candidates = isWrapped || WRAPPERS.test(nameOf(words[0])) ? words : words.slice(0, 1);
  const at = candidates.findIndex((word) => isWanted(nameOf(word)));
  return at < 0 ? [] : words.slice(at);
}

const isReader = (name: string): boolean => PRINTERS.test(name) || FILTERS.test(name);

function listRedirects(words: string[]): string[] {
  return words
    .filter((word, index) => REDIRECT.test(words[index - 1] ?? '') && !/^\/dev\/(?:std|tty)/.test(word))
    .map(unquote);
}

function printsNothing(words: string[]): boolean {
  const name = nameOf(words[0]);
  const hasFlag = (flag: RegExp): boolean => words.some((word) => flag.test(word));
  return (
    listRedirects(words).length > 0 ||
    SILENT.test(name) ||
    (/grep$|^rg$/.test(name) && hasFlag(/^-[a-zA-Z]*[qclL][a-zA-Z]*$|^--(?:quiet|count|files)/)) ||
    (name === 'sed' && hasFlag(/^-[a-zA-Z]*i|^--in-place/))
  );
}

function listOperands([program, ...words]: string[]): string[] {
  const operands = words.filter(
    (word, index) =>
      !/^[-<>()`]|^[\d&]?>|^\+?\d+$|^\$\($/.test(word) &&
      !TAKES_A_VALUE.test(words[index - 1] ?? '') &&
      !/^[\d&]?>|^<</.test(words[index - 1] ?? ''),
  );
  const given = words.filter((word) => word === '-e' || word === '--regexp').length;
  return operands.slice(FILTERS.test(nameOf(program)) ? Math.max(1, given) : 0).map(unquote);
}

function readGit(words: string[], start: string, effects: CommandEffects): void {
  let folder = start;
  let at = 1;
  for (; words[at]?.startsWith('-'); at++) {
    if (words[at] === '-C') folder = joinFolder(folder, unquote(words[++at] ?? ''));
    else if (words[at] === '-c') at++;
  }
  const [action = '', ...rest] = words.slice(at).map(unquote);
  if (!/^(?:diff|show|log|blame|grep|cat-file|stash)$/.test(action) || rest.includes('--quiet')) return;
  if (folder) effects.printed.push(folder);
  if (action === 'grep') effects.searched.push(folder);
  if (action === 'show') effects.printed.push(...rest.flatMap((word) => /^[^-]*:(.+)/.exec(word)?.[1] ?? []));
}

/** Adds what one stage of a pipeline prints. */
function readStage(
  words: string[],
  isPiped: boolean,
  folder: string,
  depth: number,
  effects: CommandEffects,
): void {
  const first = nameOf(words[0]);
  // As in `echo $(cat .env)`, where `export $(cat .env)` prints nothing.
  const isEcho = ECHO.test(first) && words.some((word) => /\$\(|`|\$$/.test(word));
  const program = findProgram(words, (name) => name === 'git' || isReader(name), isEcho);
  const name = nameOf(program[0]);
  if (name === 'git') return readGit(program, folder, effects);
  if (name) {
    if (printsNothing(program)) return;
    const files = listOperands(program).map((path) => joinFolder(folder, path));
    const isSearch = SEARCHES.test(name) && (files.length > 0 || !isPiped || first === 'xargs');
    if (isSearch) effects.searched.push(folder);
    effects.printed.push(...(isSearch && files.length === 0 && folder ? [folder] : files));
  } else if (depth < DEEPEST && (isEcho || WRAPPERS.test(first))) {
    for (const word of words.filter((one) => /^["'].* /s.test(one))) {
      const script = unquote(word).replace(/^[^]*?(?:\$\(|`)/, (start) => (isEcho ? '' : start));
      const inner = readCommand(script, folder, depth + 1);
      effects.printed.push(...inner.printed);
      effects.searched.push(...inner.searched);
      effects.printsCam ||= inner.printsCam;
    }
  }
}

function startsCam(words: string[]): boolean {
  const program = words.find((word) => !LAUNCHERS.test(word) && !WRAPPERS.test(word));
  return /^cam(?:\.js)?$/.test(nameOf(program));
}

/** What a pipeline copies from the command itself into files. The input of `python3 - > log` is a script, and no such text. */
function listWritten(
  pipeline: Pipeline,
  stages: string[][],
  documents: HereDocument[],
  folder: string,
): WrittenText[] {
  if (!pipeline[0]!.some(({ text }) => /^<<|echo|printf/i.test(text))) return [];
  const findTee = (words: string[]): string[] => findProgram(words, (name) => name === 'tee');
  const paths = stages.flatMap((words) => [...listRedirects(words), ...listOperands(findTee(words))]);
  if (paths.length === 0) return [];
  const [source = []] = pipeline;
  const [words = []] = stages;
  const echo = findProgram(words, (name) => ECHO.test(name));
  const spans: Span[] = [];
  if (echo.length > 1) {
    const rest = source.slice(source.findIndex(({ text }) => text === echo[0]) + 1);
    const stop = rest.findIndex(({ text }) => /^[\d&]?>/.test(text));
    const said = stop < 0 ? rest : rest.slice(0, stop);
    if (said[0]) spans.push({ start: said[0].start, end: said.at(-1)!.end });
  } else if (findTee(words).length > 0 || findProgram(words, isReader).length > 0) {
    spans.push(...documents.filter(({ operator }) => source.some(({ start }) => start === operator)));
  }
  return spans.flatMap(({ start, end }) =>
    paths.map((path) => ({ start, end, path: joinFolder(folder, path) })),
  );
}

/** Reads each here-document with its own line alone, for one that stands in prose or within quotes. */
export function listQuotedWrites(
  text: string,
  folder = '',
  documents = findHereDocuments(text),
): WrittenText[] {
  return documents.flatMap((document) => {
    const from = text.lastIndexOf('\n', document.operator) + 1;
    const line = text
      .slice(from, document.start)
      .replace(/^[^<]{0,300}?["'`]?\b(?=(?:cat|tee) )/, (before) => ' '.repeat(before.length));
    const shifted = [{ ...document, operator: document.operator - from }];
    return splitPipelines(line, []).flatMap((pipeline) =>
      listWritten(pipeline, listWords(pipeline), shifted, folder),
    );
  });
}

export function listWords(pipeline: Pipeline): string[][] {
  return pipeline.map((stage) => stage.map(({ text }) => text).filter((text) => text !== '('));
}

/** `grep -q X .env && npm test` printed no file. `start` is the folder in which the command began. */
export function readCommand(command: string, start = '', depth = 0): CommandEffects {
  const effects: CommandEffects = { printed: [], written: [], searched: [], printsCam: false };
  const documents = findHereDocuments(command);
  const pipelines = splitPipelines(command, documents);
  const loaded: string[] = [];
  const outerFolders: string[] = [];
  let [folder, previous] = [start, start];
  for (const pipeline of pipelines) {
    const tokens = pipeline.flat();
    for (const { text } of tokens) if (/^\$?\($/.test(text)) outerFolders.push(folder);
    const stages = listWords(pipeline);
    const [name = '', target] = stages[0]!.filter((word) => !/^(?:then|do|else|\{)$/.test(word)).map(unquote);
    const last = stages.at(-1)!;
    if (/^(?:cd|pushd|popd|set-location)$/i.test(name)) {
      const isBack = target === '-' || name === 'popd';
      [folder, previous] = [isBack ? previous : joinFolder(folder, target ?? '~'), folder];
    } else if (name === 'export') {
      // What `export $(cat .env | xargs)` reads shows only once the variables are printed.
      readStage(['echo', ...stages[0]!.slice(1)], false, folder, depth, { ...effects, printed: loaded });
    } else if ((name === 'source' || name === '.') && target) loaded.push(joinFolder(folder, target));
    else if (!printsNothing(last)) {
      if (name === 'printenv' || (name === 'env' && !target)) effects.printed.push(...loaded.splice(0));
      stages.forEach((words, index) => readStage(words, index > 0, folder, depth, effects));
    }
    // What CAM printed into a file may be printed from there.
    const isDiscarded = printsNothing(last) && listRedirects(last).every((path) => path === '/dev/null');
    effects.printsCam ||= !isDiscarded && stages.some(startsCam);
    effects.written.push(...listWritten(pipeline, stages, documents, folder));
    for (const { text } of tokens) if (text === ')') folder = outerFolders.pop() ?? folder;
  }
  const seen = new Set(documents.length > 0 ? pipelines.flat(2).map((word) => word.start) : []);
  effects.written.push(
    ...listQuotedWrites(
      command,
      start,
      documents.filter(({ operator }) => !seen.has(operator)),
    ),
  );
  return effects;
}
