// Options as the command line and the MCP tools both take them. Each turns them into its own form.

interface OptionTypes {
  text: string;
  flag: boolean;
  count: number;
  list: string[];
}

export interface Option<T extends keyof OptionTypes = keyof OptionTypes> {
  type: T;
  describe: string;
  isRequired?: boolean;
  alias?: string;
  choices?: string[];
  /** The options that it cannot go with. */
  conflicts?: string[];
  hidden?: boolean;
}

export type Options = Record<string, Option>;

/** What a command or a tool is handed for these options. */
export type Values<O extends Options> = { [K in keyof O]?: OptionTypes[O[K]['type']] } & {
  [K in keyof O as O[K] extends { isRequired: true } ? K : never]: OptionTypes[O[K]['type']];
};

export const text = (describe: string): Option<'text'> => ({ type: 'text', describe });
export const flag = (describe: string): Option<'flag'> => ({ type: 'flag', describe });
/** A whole number from 1. */
export const count = (describe: string): Option<'count'> => ({ type: 'count', describe });
export const list = (describe: string): Option<'list'> => ({ type: 'list', describe });
export const required = <O extends Option>(option: O): O & { isRequired: true } => ({
  ...option,
  isRequired: true,
});

export const CHAT = required(text('A code such as w1-11, last, or a chat id'));
export const CHATS = required(list('Codes such as w1-11, last, or chat ids'));
export const YES = { ...flag('Do not ask'), alias: 'y' };
export const DRY_RUN = flag('Show what would happen, and write nothing');
export const ACCEPT_SETTINGS = flag('Accept settings that let more out than those you chose');

export const FILTERS = {
  mask: text("Only codes that fit, such as 'w1-*'"),
  since: text('Only since 2026-05-04, 7d, today or yesterday'),
  author: text('Only by people with this in their name'),
  workstation: text('Only from this workstation: its label, id or w1'),
  mine: flag("Only your own, by git's user.email"),
};

export const SOME_CHATS = list('Only these: codes such as w1-11, last, or chat ids');
export const SELECTION = {
  context: list('The same as naming the chat'),
  mask: FILTERS.mask,
  dryRun: DRY_RUN,
};

export const QUERY = 'A question, words in any order, or "quoted phrases"';
export const SEARCH = {
  file: text('Only chats that changed this file'),
  in: text('Every turn that matches in this chat'),
  failed: flag('Only tool calls that ended in an error'),
  ...FILTERS,
};

export const REVISIONS = "A range such as main..HEAD, or one commit's hash";

export const RANGE = 'A range, a branch or a commit; by default this branch';
