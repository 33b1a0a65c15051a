import type { Step } from './chat.js';

// What a shell command did, as far as its words tell.

const LONGEST = 20_000;
/** A quoted or plain word, or an operator. */
const TOKEN =
  /(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|<>()`"'\\])+|\$?\(|[)`]|\d?>>?&?|&>>?|<<?|\|\||&&|[;&|\n]/gs;
const HERE_DOCUMENT = /(<<-? ?["']?(\w+)["']?.*)\n[^]*?\n\s*\2(?=\n|$)/g;
const SEPARATORS = new Set([';', '&', '&&', '||', '\n']);
/** They print their operands. */
const PRINTERS =
  /^(?:cat|bat|head|tail|less|more|type|nl|tac|strings|base64|xxd|od|hexdump|get-content|gc|diff|sort|uniq|cut|column|paste)$/;
/** Their first operand is a pattern or a program, and the rest are files. */
const FILTERS = /^(?:[ef]?grep|rg|ag|sed|awk|jq|yq|select-string)$/;
/** They say something about their input, and print none of it. */
const SILENT = /^(?:wc|md5sum|sha\d*sum|shasum|cksum|pbcopy|xclip|wl-copy|clip|true)$/;
/** They run the command that follows them. */
const WRAPPERS =
  /^(?:sudo|env|time|command|xargs|docker|podman|kubectl|ssh|wsl|(?:ba|z)?sh|pwsh|powershell|cmd|then|do|else|if|while|!|\{|\w+=.*)$/;
const TAKES_A_VALUE = /^-[ABCmgtdFk]$|^--(?:include|exclude|exclude-dir|glob|type)$/;

const unquote = (word: string): string => word.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'/gs, '$1$2');
const nameOf = (word: string): string =>
  word
    .split(/[\\/]/)
    .at(-1)!
    .replace(/\.(?:exe|cmd)$/i, '')
    .toLowerCase();

/** Each pipeline as its stages, and each stage as its words. */
function splitPipelines(command: string): string[][][] {
  const pipelines: string[][][] = [[[]]];
  for (const token of command
    .slice(0, LONGEST)
    .replace(HERE_DOCUMENT, '$1')
    .replace(/\\\r?\n/g, ' ')
    .match(TOKEN) ?? []) {
    if (SEPARATORS.has(token)) pipelines.push([[]]);
    else if (token === '|') pipelines.at(-1)!.push([]);
    else pipelines.at(-1)!.at(-1)!.push(token);
  }
  return pipelines;
}

function printsNothing(words: string[]): boolean {
  const name = nameOf(words[0] ?? '');
  const isRedirected = words.some(
    (word, index) => /^[1&]?>>?$/.test(word) && !/^\/dev\/(?:std|tty)/.test(words[index + 1] ?? ''),
  );
  const hasFlag = (flag: RegExp): boolean => words.some((word) => flag.test(word));
  return (
    isRedirected ||
    SILENT.test(name) ||
    (/grep$|^rg$/.test(name) && hasFlag(/^-[a-zA-Z]*[qclL][a-zA-Z]*$|^--(?:quiet|count|files)/)) ||
    (name === 'sed' && hasFlag(/^-[a-zA-Z]*i|^--in-place/))
  );
}

function listOperands(name: string, words: string[]): string[] {
  const operands = words.filter(
    (word, index) =>
      !/^[-<>()`]|^\d?>|^\+?\d+$/.test(word) &&
      !TAKES_A_VALUE.test(words[index - 1] ?? '') &&
      !/^\d?>/.test(words[index - 1] ?? ''),
  );
  const given = words.filter((word) => word === '-e' || word === '--regexp').length;
  return operands.slice(FILTERS.test(name) ? Math.max(1, given) : 0).map(unquote);
}

function listFilesOfStage(stage: string[], depth: number): string[] {
  const words = stage.filter((word) => word !== '(');
  const first = nameOf(words[0] ?? '');
  if (first === 'git') {
    return words[1] === 'show'
      ? words.slice(2).flatMap((word) => /^[^-]*:(.+)/.exec(unquote(word))?.[1] ?? [])
      : [];
  }
  // As in `echo $(cat .env)`, where `export $(cat .env)` prints nothing.
  const isEcho = /^(?:echo|printf)$/.test(first) && words.some((word) => /\$\(|`|\$$/.test(word));
  const isWrapped = WRAPPERS.test(first) || isEcho;
  const at = (isWrapped ? words : words.slice(0, 1)).findIndex(
    (word) => PRINTERS.test(nameOf(word)) || FILTERS.test(nameOf(word)),
  );
  if (at >= 0) {
    return printsNothing(words.slice(at)) ? [] : listOperands(nameOf(words[at]!), words.slice(at + 1));
  }
  const quoted = isWrapped && depth < 3 ? words.filter((word) => /^["'].* /s.test(word)) : [];
  return quoted.flatMap((word) =>
    listPrintedFiles(
      unquote(word).replace(/^[^]*?(?:\$\(|`)/, (start) => (isEcho ? '' : start)),
      depth + 1,
    ),
  );
}

/** The files whose text a command printed, as it names them. `grep -q X .env && npm test` printed none. */
export function listPrintedFiles(command: string, depth = 0): string[] {
  let folder = '';
  const loaded: string[] = [];
  return splitPipelines(command).flatMap((stages) => {
    const [name, target] = stages[0]!.filter((word) => word !== '(').map(unquote);
    const inFolder = (path: string): string => (/^(?:[/~$]|\{\{|\w:)/.test(path) ? path : folder + path);
    if (name === 'cd' && target) folder = `${inFolder(target)}/`;
    // What `export $(cat .env | xargs)` reads shows only once the variables are printed.
    if (name === 'export') {
      loaded.push(...listFilesOfStage(['echo', ...stages[0]!.slice(1)], depth).map(inFolder));
    }
    if ((name === 'source' || name === '.') && target) loaded.push(inFolder(target));
    const printsVariables = name === 'printenv' || (name === 'env' && !target);
    if (printsVariables && !printsNothing(stages.at(-1)!)) return loaded;
    return printsNothing(stages.at(-1)!)
      ? []
      : stages.flatMap((stage) => listFilesOfStage(stage, depth)).map(inFolder);
  });
}

/** Whether a command starts CAM, directly or through npx, a package manager or node. */
export function runsCam(command: string): boolean {
  if (!/\bcam\b/.test(command)) return false;
  return splitPipelines(command)
    .flat()
    .some((words) => {
      const program = words
        .map(unquote)
        .find((word) => !/^(?:-|\(|\w+=)|^(?:npx|bunx|pnpm|npm|yarn|bun|exec|node|time|env)$/.test(word));
      return /^cam(?:\.js)?$/.test(nameOf(program ?? ''));
    });
}

const GIT_COMMIT = /\bgit(?: +-[cC] +\S+)* +commit\b/;
/** The first line of `-m "…"`, also where that is `"$(cat <<'EOF'` or PowerShell's `@"`. */
const SUBJECT =
  /\bcommit\b[^\n]*? (?:(?:-[a-z]*m|--message)[ =]?(?:"\$\(cat <<-?['"]?\w+['"]?\s+|@['"]\s+)|-F ?- <<-?['"]?\w+['"]?\s+)(.+)|\bcommit\b[^\n]*? (?:-[a-z]*m|--message)[ =]?(?:"((?:[^"\\\n]|\\.)+)|'([^'\n]+))/g;

/** The commits that a step made, as far as its command and its output tell. */
export function readCommit({ call, result }: Step): { hashes: string[]; subjects: string[] } | undefined {
  if (call.tool !== 'shell' || !GIT_COMMIT.test(call.subject)) return undefined;
  // As in `[main 1a2b3c4] Subject`. It counts even if a push after it failed.
  const hashes = result?.output.match(/(?<=^\[[^\]\n]+ )[\da-f]{7,64}(?=\] )/gm) ?? [];
  const isDone = hashes.length > 0 || (result?.status ?? 'ok') === 'ok';
  const subjects = Array.from(call.subject.slice(0, LONGEST).matchAll(SUBJECT), (match) =>
    match.slice(1).find(Boolean)!,
  );
  return isDone ? { hashes, subjects } : undefined;
}
