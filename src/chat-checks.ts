import type { Step, ToolCall } from './chat.js';
import { joinFolder, listWords, nameOf } from './chat-shell.js';
import { findHereDocuments, splitPipelines, unquote } from './chat-shell-words.js';
import { asObject, dig, firstString } from './json.js';

// Which of a chat's commands were tests, builds, type checks or lints, and what came of them. See docs/review.md.

export type CheckKind = 'test' | 'build' | 'types' | 'lint';

export interface Check {
  command: string;
  /** Each check in the command, with the folder that it ran in. An empty folder is the project's. */
  runs: {
    kind: CheckKind;
    folder: string;
    /** The packages that it picked, as in `pnpm --filter web test`. */
    picked: string[];
  }[];
  outcome: 'passed' | 'failed' | 'unknown';
}

/** A command's first words, after its launchers. */
const PROGRAMS: [CheckKind, RegExp][] = [
  [
    'test',
    /^(?:jest|vitest|mocha|ava|karma|jasmine|py\.?test|unittest|tox|nox|rspec|phpunit|pest|ctest|bats|gotestsum|(?:playwright|go|cargo|dotnet|swift|flutter|dart|mix|deno|ng|rails|artisan|manage\.py|stack|cabal|zig build|bazel|forge|lein) test|cypress run|cargo nextest|(?:node|tsx)(?: .*)? --test|ruby -I ?test|(?:run[_-]?)?tests?\.(?:sh|ps1|py)|test_\w+\.py|xcodebuild(?: .*)? test)(?: |$)/,
  ],
  [
    'types',
    /^(?:tsc|tsgo|vue-tsc|svelte-check|mypy|pyright|basedpyright|phpstan|psalm|srb|(?:cargo|deno|astro|ty|flow) check|(?:flutter|dart) analyze|py_compile|compileall|node --check)(?: |$)/,
  ],
  [
    'lint',
    /^(?:eslint|oxlint|stylelint|flake8|pylint|rubocop|golangci-lint|staticcheck|shellcheck|ktlint|swiftlint|phpcs|ruff (?:check|\.)|prisma validate|biome (?:check|lint|ci)|(?:next|ng|deno|expo) lint|go vet|cargo clippy|mix credo|pre-commit run|terraform validate|(?:prettier|black|cargo fmt|ruff format)(?: .*)? --check)(?: |$)/,
  ],
  [
    'build',
    /^(?:webpack|rollup|tsup|msbuild|xcodebuild|ninja|javac|kotlinc|rustc|gcc|g\+\+|clang(?:\+\+)?|docker[ -]compose(?: .*)? (?:build|--build)|(?:next|vite|nuxt|astro|ng|nest|go|cargo|dotnet|swift|flutter|zig|stack|cabal|bazel|forge|docker|docker[ -]compose) build|mix compile|cmake --build)(?: |$)/,
  ],
];
/** They run a task that the project names. */
const TASK_RUNNERS = /^(?:npm|pnpm|yarn|bun|turbo|nx|lerna|make|just|task|rake|composer|gradlew?|mvnw?|sbt)$/;
const TASKS: [CheckKind, RegExp][] = [
  ['test', /(?:^|[:_-])(?:tests?|spec|e2e|verify)(?:[:_-]|$)|^t$|^test[A-Z]|[a-z]Test$/],
  ['types', /^(?:type-?checks?|check[:-]types?|types|tsc)(?:[:_-]|$)|:type-?check$/],
  ['lint', /(?:^|:)(?:lint|check|format:check)(?:[:_-]|$)/],
  ['build', /(?:^|:)(?:build|compile|assemble|package)(?:[:_A-Z-]|$)/],
];
/** What may stand before the program. */
const LAUNCHER =
  /^(?:\w+=\S*|sudo|env|time|timeout \S+|cross-env|corepack|dotenv(?: \S+)*? --|(?:ba|z)?sh|coverage run|--(?:with|extra|group|python) \S+|npx|bunx|uvx|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|(?:uv|poetry|pipenv|pdm|hatch) run|(?:python[\d.]*|py|php)(?: -m)?|docker[ -]compose (?:exec|run)(?: -\S+)* \S+|-\S+) /;
const FOLDER_OPTION = /^(?:--prefix|--dir|--cwd|-C)$/;
const OPTION_WITH_VALUE = /^(?:--prefix|--dir|--cwd|-C|--filter|-F|--workspace|-w|workspace|-pl|-f|-j)$/;
const PICKS_PACKAGE =
  /(?<=^(?:pnpm|turbo|bun) .*)(?:--filter|-F)[ =](\S+)|(?<=^(?:npm|yarn) .*)(?:--workspace|-w|workspace)[ =](\S+)|(?<=^cargo .*)(?:--package|-p)[ =](\S+)/g;
/** They cannot be why a chain failed, or hardly ever. */
const PREPARES = /^(?:cd|pushd|export|source|\.|echo|set|nvm|\w+=.*)$/;
const ONLY_ASKS = /^(?:--version|-v|--help|-h|--init|--list\w*|--collect-only)$/;

function findKind(words: string[], depth = 0): CheckKind | undefined {
  const [program = '', ...rest] = words;
  let line = [program.includes('=') ? 'a=b' : nameOf(program), ...rest.slice(0, 30)].join(' ');
  while (LAUNCHER.test(line)) line = line.replace(LAUNCHER, '');
  // Neither the `-w` of `pnpm -w test` nor the `+nightly` of `cargo +nightly test` says what runs.
  const [first = '', ...others] = line.replace(/^(pnpm(?= -w )|cargo(?= \+)) \S+/, '$1').split(' ');
  const name = nameOf(first);
  if (others.length === 1 && ONLY_ASKS.test(others[0]!)) return undefined;
  if (!TASK_RUNNERS.test(name)) {
    return PROGRAMS.find(([, start]) => start.test([name, ...others].join(' ')))?.[0];
  }

  const at = others.findIndex(
    (word, index) =>
      !/^(?:-|(?:run|run-script|run-many|affected|exec|clean|workspaces?|foreach|\d+)$)/.test(word) &&
      !OPTION_WITH_VALUE.test(others[index - 1] ?? ''),
  );
  if (at < 0) return name === 'make' ? 'build' : undefined;
  const task = others[at]!;
  if (name.startsWith('mvn') && task === 'install') return 'build';
  // As in `pnpm vitest`, which runs a program.
  return (
    TASKS.find(([, pattern]) => pattern.test(task))?.[0] ??
    (depth === 0 ? findKind(others.slice(at), 1) : undefined)
  );
}

/** Each command of a chain, with the folder that it ran in and the operator that follows it. */
export function listCommands({
  subject,
  input,
}: ToolCall): { words: string[]; folder: string; isPiped: boolean; then: string }[] {
  const pipelines = splitPipelines(subject, findHereDocuments(subject)).filter(
    (pipeline) => pipeline.flat().length > 0,
  );
  let folder = firstString(asObject(input), ['cwd', 'working_directory']) ?? '';
  const outerFolders: string[] = [];
  return pipelines.map((pipeline, index) => {
    const count = (mark: string): number => pipeline.flat().filter(({ text }) => text === mark).length;
    const opened = count('(') + count('$(') - count(')');
    for (let depth = 0; depth < opened; depth++) outerFolders.push(folder);
    const words = listWords(pipeline)[0]!
      .filter((word) => word !== ')')
      .map(unquote);
    if (/^(?:cd|pushd|set-location)$/i.test(words[0] ?? '') && words[1]) {
      folder = joinFolder(folder, words[1]);
    }
    const named = words.find((_, at) => FOLDER_OPTION.test(words[at - 1] ?? ''));
    const then = subject
      .slice(pipeline.flat().at(-1)!.end, pipelines[index + 1]?.flat()[0]!.start)
      .replace(/[\s\\]/g, '');
    const ranIn = named ? joinFolder(folder, named) : folder;
    // A `cd` in brackets ends with them.
    for (let depth = 0; depth > opened; depth--) folder = outerFolders.pop() ?? folder;
    return { words, folder: ranIn, isPiped: pipeline.length > 1, then };
  });
}

function listPicked(words: string[]): string[] {
  const line = words
    .join(' ')
    .slice(0, 500)
    .replace(/ -- .*/, '');
  return [...line.matchAll(PICKS_PACKAGE)].map((match) => match.slice(1).find(Boolean)!);
}

/** Undefined for a step that is no check, or that the user refused. What the agent says of it never counts. */
export function readCheck({ call, result }: Step): Check | undefined {
  if (call.tool !== 'shell' || result?.status === 'cancelled') return undefined;
  const commands = listCommands(call).map((command) => ({ ...command, kind: findKind(command.words) }));
  const first = commands.findIndex(({ kind }) => kind);
  if (first < 0) return undefined;

  // The exit code is the checks' own only if nothing but `&&` joins them to the end.
  const isTold = commands
    .slice(first)
    .every(
      ({ kind, isPiped, then }, index, all) =>
        !(kind && isPiped) && (then === '&&' || (index === all.length - 1 && then !== '&')),
    );
  const isOnlyCause = commands.every(
    ({ kind, words }) => kind !== undefined || PREPARES.test(words[0] ?? ''),
  );
  const status = isTold && dig(call.input, 'is_background') !== true ? result?.status : undefined;
  return {
    command: commands
      .filter(({ kind }) => kind)
      .map(({ words }) =>
        words.filter((word, at) => !/^\d?>/.test(word) && !/^\d?>/.test(words[at - 1] ?? '')).join(' '),
      )
      .join(' && '),
    runs: commands.flatMap(({ kind, folder, words }) =>
      kind ? { kind, folder, picked: listPicked(words) } : [],
    ),
    outcome: status === 'ok' ? 'passed' : status === 'failed' && isOnlyCause ? 'failed' : 'unknown',
  };
}
