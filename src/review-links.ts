import type { Archive } from './archive.js';
import { DEFAULT_BRANCH } from './branch-state.js';
import { splitAtPrompts } from './chat-events.js';
import { readEvents } from './chat-reading.js';
import { reviewChoice } from './clone-choice.js';
import { findPrivatePlace } from './clone-schema.js';
import { realPath } from './files.js';
import { Git, nameRepository } from './git.js';
import { getOrAdd } from './maps.js';
import { relativePath } from './path-rules.js';
import { codeInline, toAnchor } from './render-markup.js';
import { listHeadings } from './render-turn.js';
import { WORDS } from './render-words.js';
import type { Session } from './session.js';

// What Markdown for a pull request may say of a chat, and where its code leads.

export interface Citing {
  /** False where the chats live in a private place, so that only codes and counts may be given. */
  withText: boolean;
  /** A chat's code, as a link to its turn on the host if there is one. */
  cite: (chat: { id: string; code: string; markdown: string }, turn?: number | null) => string;
}

const FILE_PATHS: [host: RegExp, path: string][] = [
  [/github/, 'blob'],
  [/gitlab/, '-/blob'],
  [/bitbucket/, 'src'],
];

const encode = (path: string): string =>
  path
    .split('/')
    .map((part) => encodeURIComponent(part).replace(/[()]/g, (mark) => (mark === '(' ? '%28' : '%29')))
    .join('/');

/** The address of the archive's folder on the host. In the work tree it is that of `commit`. */
function locateOnHost({ env, project }: Session, commit = 'HEAD'): string | undefined {
  const { repository, root, archiveDir, home, clone } = project;
  if (!repository) return undefined;
  const git = new Git(env, root);
  const remote = clone.record.choice?.remote;
  const url = (home === 'branch' ? remote?.url : undefined) ?? git.readConfig('remote.origin.url') ?? '';
  const [host = '', ...name] = nameRepository(url).split('/');
  const path = FILE_PATHS.find(([pattern]) => pattern.test(host))?.[1];
  if (!path) return undefined;
  const place =
    home === 'branch'
      ? (remote?.branch ?? project.config.sync.branch ?? DEFAULT_BRANCH)
      : `${commit}/${relativePath(repository.top, realPath(archiveDir))}`;
  // A port belongs to the web address only if the remote is one.
  return `https://${/^https:/.test(url) ? host : host.replace(/:\d+$/, '')}/${encode(`${name.join('/')}/${path}/${place}`)}`;
}

export function createCiting(
  session: Session,
  archive: Archive,
  commit: string | undefined,
  withText = false,
): Citing {
  const isPrivate = findPrivatePlace(reviewChoice(session).choice) !== undefined;
  const base = isPrivate ? undefined : locateOnHost(session, commit);
  const headings = new Map<string, ReturnType<typeof listHeadings>>();
  const findAnchor = (id: string, turn: number): string => {
    const heading = getOrAdd(headings, id, () =>
      listHeadings(splitAtPrompts(readEvents(archive.readChat(id))), WORDS[archive.language]),
    )[turn - 1];
    return heading ? `#${encodeURIComponent(toAnchor(heading.text).slice(1))}` : '';
  };
  return {
    withText: withText || !isPrivate,
    cite: ({ id, code, markdown }, turn) =>
      base
        ? `[${codeInline(code)}](${base}/${encode(markdown)}${turn ? findAnchor(id, turn) : ''})`
        : codeInline(code),
  };
}
