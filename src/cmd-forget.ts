import { relative } from 'node:path';
import { text as readStream } from 'node:stream/consumers';
import type { Archive } from './archive.js';
import type { Draft } from './archive-draft.js';
import { describeDroppedTurns, describeForgottenTurns, recordForgottenTurn } from './archive-gaps.js';
import { scrubLegacy } from './archive-python.js';
import { changeArchive, recoverArchive, withCloneLock } from './change-archive.js';
import { withdrawRefused } from './change-withdraw.js';
import { isSafeId } from './chat.js';
import { isTyped, splitAtPrompts } from './chat-events.js';
import { readDropped, readEvents } from './chat-reading.js';
import { parseRange } from './cmd-show.js';
import { CamError, EXIT, UsageError, type ExitCode } from './errors.js';
import { exportChats } from './export-chats.js';
import { findLatestChat } from './export-latest.js';
import { Git } from './git.js';
import { commitAdvice } from './output-reports.js';
import { isInside } from './path-rules.js';
import { listChats, nameWorkstation } from './registry.js';
import { findChat, meansLast, withCode, withSubagents, type Selectable } from './registry-select.js';
import { isOwnWorkstation, openArchive, requireArchive, type Session } from './session.js';
import { oneLine, plural } from './text.js';

type Target = Selectable & { forkOf?: string; title?: string };

/** Forgotten chats are among them, so that a retry never lands on another chat with a similar name. */
function listArchived({ project }: Session, archive: Archive): Target[] {
  return [
    ...archive.chats.map((chat) => ({ ...chat, title: archive.manifest.get(chat.id)?.title })),
    ...archive.registry.all('forgotten').map(({ id, code = '' }) => ({
      id,
      code: project.clone.state.forgotten.get(id) ?? code,
      automaticCode: code,
    })),
  ];
}

/** A chat that is not archived yet goes by the code that a dry run gives it. One that gets none, such as a private one, goes by its id. */
async function listUnarchived(session: Session, archive: Archive): Promise<Target[]> {
  const { draft, result } = await changeArchive(session, { preview: 'states' }, (draft) =>
    exportChats(session, draft),
  );
  const titles = new Map(result.outcomes.map(({ target, title }) => [target, title]));
  const coded = listChats(draft.registry).map((chat) => ({ ...chat, title: titles.get(chat.id) }));
  const uncoded = result.found
    .filter((id) => !draft.registry.get('chat', id))
    .map((id) => ({ id, code: '', automaticCode: '', title: titles.get(id) }));
  return [...coded, ...uncoded].filter(({ id }) => !archive.has(id) && !archive.registry.isForgotten(id));
}

/** Such as `w1-3 "Fix the login" and 2 subagents`. `all` has the chat itself, and those that go with it. */
function describeForgotten(chat: Target, all: Target[]): string {
  const name = `${chat.code || chat.id}${chat.title ? ` "${chat.title}"` : ''}`;
  const noun = all.some(({ forkOf }) => forkOf === chat.id) ? 'related chat' : 'subagent';
  return all.length > 1 ? `${name} and ${plural(all.length - 1, noun)}` : name;
}

/** Gives the chats that went. With no archive yet, only the clone remembers. */
function forgetChat(draft: Draft, chat: Target, previewed: Target[]): Target[] {
  const { memory, record, workstation } = draft.settings;
  // The user goes by the dry run's list, so its codes must not move up.
  for (const { id, automaticCode } of previewed) {
    if (automaticCode) record.codes.set(id, [workstation.id, automaticCode]);
  }
  draft.refileSubagents();
  if (draft.exists) draft.registry.forget(chat.id, workstation.id);
  withdrawRefused(draft);
  const gone = [chat, ...draft.chats.filter(({ id }) => id !== chat.id && draft.registry.isForgotten(id))];
  for (const { id, code } of gone) {
    memory.forgotten.set(id, code);
    draft.lostText.add(id);
    if (draft.has(id)) draft.noteRemoval(id, 'chat');
  }
  // Until a sync has seen it published, since this archive may be left behind or lost.
  record.ownForgets = [...new Set([...record.ownForgets, chat.id])];
  return gone;
}

/** Such as ` (Ben's)`, for a chat of someone else's. */
function describeOwner(session: Session, archive: Archive, id: string): string {
  const owner = archive.registry.get('chat', id)?.workstation;
  return owner && !isOwnWorkstation(session, archive.registry, owner)
    ? ` (${nameWorkstation(archive.registry, owner)}'s)`
    : '';
}

/** False if the user says no. */
async function isAgreed({ out }: Session, what: string, yes: boolean | undefined): Promise<boolean> {
  const answer = yes ?? (await out.askYes(`Forget ${what}?`));
  if (answer === undefined) {
    throw new UsageError(`Forgetting ${what} needs your consent. Run it on a terminal, or add --yes.`);
  }
  if (!answer) out.summary({ forgotten: [] }, () => ['Nothing was forgotten.']);
  return answer;
}

function reportForgotten(session: Session, draft: Draft, data: object, lines: string[]): ExitCode {
  const exitCode = session.out.problems(draft.problems);
  const hasChanged = draft.transaction.changed.length > 0;
  session.out.summary(data, () => [
    ...lines,
    ...(hasChanged ? [commitAdvice(session, 'Forget part of the Cursor chats')] : []),
  ]);
  return exitCode;
}

async function forgetWholeChat(
  session: Session,
  archive: Archive,
  name: string,
  yes: boolean | undefined,
): Promise<ExitCode> {
  const archived = listArchived(session, archive);
  const isArchived = withCode(archived, name) ?? archived.some(({ id }) => id === name);
  const unarchived = isArchived ? [] : await listUnarchived(session, archive);
  const known = [...archived, ...unarchived];
  const chat = findChat(known, name);
  const owner = describeOwner(session, archive, chat.id);
  const described = `${describeForgotten(chat, withSubagents(known, [chat]))}${owner} on every workstation`;
  if (!archive.registry.isForgotten(chat.id) && !(await isAgreed(session, described, yes))) return EXIT.done;

  const { draft, result: chats } = await changeArchive(session, {}, (draft) =>
    forgetChat(draft, chat, unarchived.includes(chat) ? unarchived : []),
  );
  for (const { code } of draft.chats.filter(({ forkOf }) => forkOf === chat.id)) {
    session.out.warn(
      `${code} diverged from this chat and shares its first messages. To remove it too, run: cam forget ${code}`,
    );
  }
  return reportForgotten(session, draft, { forgotten: chats.map(({ id, code }) => ({ id, code })) }, [
    `Forgot ${describeForgotten(chat, chats)}${owner}. Cursor keeps its own copy.`,
  ]);
}

async function forgetTurns(
  session: Session,
  name: string,
  { turns = '', dropped, yes }: ForgetFlags,
): Promise<ExitCode> {
  // In a chat that a kill left half written, the numbers would name other turns.
  await withCloneLock(session, () => recoverArchive(session));
  const archive = requireArchive(session);
  const { id, code } = findChat(archive.chats, name);
  const chat = archive.readChat(id);
  const shown = splitAtPrompts(dropped ? readDropped(chat) : readEvents(chat));
  const numbers = [
    ...new Set(turns.split(',').flatMap((range) => listTurnNumbers(range, shown.length))),
  ].sort((a, b) => a - b);
  const prompts = numbers.map((number) => shown[number - 1]!.find(isTyped)?.text ?? '');
  // By what the user saw, since numbers may have changed by the time that the lock is held.
  const records = (dropped ? describeDroppedTurns : describeForgottenTurns)(chat, numbers);
  const described = `${dropped ? 'dropped ' : ''}turn${numbers.length > 1 ? 's' : ''} ${numbers.join(', ')} of ${code}${describeOwner(session, archive, id)}`;
  if (!yes) session.out.inform(prompts.map((prompt, index) => `  ${numbers[index]}. ${oneLine(prompt, 70)}`));
  if (!(await isAgreed(session, `${described} on every workstation`, yes))) return EXIT.done;

  const { draft } = await changeArchive(session, {}, (draft) => {
    const by = draft.settings.workstation.id;
    for (const record of records) {
      recordForgottenTurn(draft.registry, id, record, by);
      for (const subagent of record.subagents.filter(isSafeId)) draft.registry.forget(subagent, by);
      draft.noteRemoval(id, 'turn');
    }
  });
  return reportForgotten(session, draft, { forgotten: [{ id, code, turns: numbers }] }, [
    `Forgot ${described}. Cursor keeps its own copy.`,
    'Later replies may repeat the words. To remove a name or a phrase wherever it stands, run cam forget --text.',
  ]);
}

/** Unlike `show`, this refuses a range that runs past the last turn. */
function listTurnNumbers(range: string, count: number): number[] {
  const [first, last] = parseRange(range, count);
  for (const number of range.match(/\d+/g) ?? []) parseRange(number, count);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

const TEXT_LENGTH = { shortest: 6, longest: 10_000 };

async function readTextToForget({ env, out }: Session): Promise<string> {
  const typed = env.stdin.isTTY
    ? await out.ask('The text to forget, which is not shown: ', { isHidden: true })
    : await readStream(env.stdin);
  const text = (typed ?? '').replace(/\r\n?/g, '\n').trim();
  if (text.length >= TEXT_LENGTH.shortest && text.length <= TEXT_LENGTH.longest) return text;
  throw new UsageError(
    `Give a text of ${TEXT_LENGTH.shortest} to ${TEXT_LENGTH.longest} characters on stdin. A shorter one would take ordinary words with it.`,
  );
}

/** Whether a tracked file outside the archive has the text. It goes on stdin, where no list of processes shows it. */
function isInTrackedFiles(
  { env, project: { repository, root, workTreeDir } }: Session,
  text: string,
): boolean {
  const outside = isInside(workTreeDir, root) ? [`:(exclude,literal)${relative(root, workTreeDir)}`] : [];
  const longestLine = text.split('\n').sort((a, b) => b.length - a.length)[0]!;
  return (
    repository !== undefined &&
    new Git(env, root).ask(['grep', '-qIF', '-f', '-', '--', '.', ...outside], { input: longestLine }) !==
      undefined
  );
}

async function forgetText(session: Session, yes: boolean | undefined): Promise<ExitCode> {
  const text = await readTextToForget(session);
  if (isInTrackedFiles(session, text)) {
    session.out.warn(
      "The project's tracked files hold that text, so its readers see it there anyway, and blame will no longer match those lines.",
    );
  }
  if (!(await isAgreed(session, 'that text in every chat, now and later', yes))) return EXIT.done;
  const { draft } = await changeArchive(session, {}, (draft) => {
    for (const spelling of new Set([text, text.replaceAll('\n', '\r\n')])) {
      draft.settings.rules.known.learn(spelling, 'custom');
    }
    // A cache may hold the text even if no chat does. Any entry here has the caches dropped.
    draft.lostText.add('');
    scrubLegacy(draft);
  });
  const chats = draft.chats.filter(({ id }) => draft.removals.has(id)).map(({ id, code }) => ({ id, code }));
  return reportForgotten(session, draft, { forgotten: chats }, [
    `Removed that text from ${plural(chats.length, 'chat')}. This clone keeps only a hash of it, and removes it from later ones too.`,
  ]);
}

export interface ForgetFlags {
  chat?: string;
  turns?: string;
  dropped?: boolean;
  text?: boolean;
  yes?: boolean;
}

export async function forget(session: Session, flags: ForgetFlags): Promise<ExitCode> {
  const { chat, turns, dropped, text, yes } = flags;
  if (Boolean(text) === (chat !== undefined)) {
    throw new UsageError(
      'Give a chat, or --text alone. The text itself goes on stdin, so that no history of your shell keeps it.',
    );
  }
  if (dropped && turns === undefined) throw new UsageError('--dropped goes with --turns.');
  if (chat === undefined) return forgetText(session, yes);
  const archive = openArchive(session);
  const latest = meansLast(archive.chats, chat) ? (await findLatestChat(session)).id : undefined;
  if (turns === undefined) return forgetWholeChat(session, archive, latest ?? chat, yes);
  if (latest && !archive.has(latest)) {
    throw new CamError(
      'not-found',
      'Your latest chat is not in the archive, so it has no turns there to forget.',
      'To keep all of it out for good, run: cam forget last',
    );
  }
  return forgetTurns(session, latest ?? chat, flags);
}
