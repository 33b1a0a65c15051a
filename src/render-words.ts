import type { Tool } from './chat.js';
import type { Language } from './registry.js';

export interface Words extends Record<Label, string> {
  tools: Record<Tool, string>;
  status: Record<'failed' | 'cancelled' | 'running', string>;
  notices: Record<'error' | 'lost' | 'unknown', string>;
  columns: string[];
  exit(code: number): string;
  lines(range: string): string;
  more(count: number): string;
  clipped(count: number): string;
  dropped(count: number, code: string): string;
  indexTitle(project: string): string;
}

type Label =
  | 'thought'
  | 'prompt'
  | 'prompts'
  | 'attached'
  | 'context'
  | 'filesChanged'
  | 'subagents'
  | 'subagentOf'
  | 'forkOf'
  | 'allChats'
  | 'recovered'
  | 'indexIntro';

const en: Words = {
  tools: {
    shell: 'Ran',
    read: 'Read',
    edit: 'Edited',
    write: 'Wrote',
    delete: 'Deleted',
    grep: 'Searched for',
    glob: 'Looked for files',
    list: 'Listed',
    code_search: 'Searched the code for',
    web_search: 'Searched the web for',
    web_fetch: 'Fetched',
    lints: 'Checked lints',
    todo: 'Updated the to-do list',
    task: 'Asked a subagent:',
    mcp: 'Called',
    other: 'Used',
  },
  status: { failed: 'failed', cancelled: 'cancelled', running: 'unfinished' },
  exit: (code) => `exit ${code}`,
  lines: (range) => `lines ${range}`,
  more: (count) => `${count} more`,
  clipped: (count) => `… ${count} more characters are left out here. \`cam show --full\` has them all.`,
  dropped: (count, code) =>
    `Messages that an edit or a compaction removed: ${count}. Read them with \`cam show ${code} --dropped\`.`,
  thought: 'Thought',
  prompt: 'Prompt',
  prompts: 'Prompts',
  attached: 'Attached',
  context: 'Sent with the prompt',
  filesChanged: 'Files changed',
  subagents: 'Subagents',
  subagentOf: 'Subagent of',
  forkOf: 'Diverged from',
  allChats: 'All chats',
  recovered: 'Cursor lost the order of these messages, so it was recovered from their times.',
  notices: {
    error: 'The turn ended early',
    lost: 'A message could not be read',
    unknown: 'A record of an unknown kind',
  },
  indexTitle: (project) => `Cursor chats of ${project}`,
  indexIntro:
    'Newest first. To continue a chat, mention its file with `@` in Cursor. Dates are in UTC; `~` marks an estimate.',
  columns: ['Code', 'Title', 'Date', 'Workstation', 'Messages'],
};

const ru: Words = {
  tools: {
    shell: 'Выполнено',
    read: 'Прочитан',
    edit: 'Изменён',
    write: 'Записан',
    delete: 'Удалён',
    grep: 'Поиск',
    glob: 'Поиск файлов',
    list: 'Просмотрена папка',
    code_search: 'Поиск по коду',
    web_search: 'Поиск в интернете',
    web_fetch: 'Загружено',
    lints: 'Проверка линтером',
    todo: 'Обновлён список задач',
    task: 'Задача субагенту:',
    mcp: 'Вызван',
    other: 'Инструмент',
  },
  status: { failed: 'ошибка', cancelled: 'отменено', running: 'не завершено' },
  exit: (code) => `код выхода ${code}`,
  lines: (range) => `строки ${range}`,
  more: (count) => `ещё ${count}`,
  clipped: (count) => `… пропущено символов: ${count}. Полный текст: \`cam show --full\`.`,
  dropped: (count, code) =>
    `Сообщений, удалённых при правке или сжатии: ${count}. Прочитать их: \`cam show ${code} --dropped\`.`,
  thought: 'Размышление',
  prompt: 'Запрос',
  prompts: 'Запросы',
  attached: 'Вложения',
  context: 'Отправлено с запросом',
  filesChanged: 'Изменённые файлы',
  subagents: 'Субагенты',
  subagentOf: 'Субагент чата',
  forkOf: 'Ответвление от',
  allChats: 'Все чаты',
  recovered: 'Cursor потерял порядок этих сообщений, поэтому он восстановлен по времени.',
  notices: {
    error: 'Ответ прерван',
    lost: 'Не удалось прочитать сообщение',
    unknown: 'Запись неизвестного вида',
  },
  indexTitle: (project) => `Чаты Cursor: ${project}`,
  indexIntro:
    'Сначала новые. Чтобы продолжить чат, упомяните его файл через `@` в Cursor. Даты указаны по UTC; `~` означает оценку.',
  columns: ['Код', 'Название', 'Дата', 'Компьютер', 'Сообщений'],
};

export const WORDS: Record<Language, Words> = { en, ru };
