import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { parseTarget } from './blame-request.js';
import { attempt, CamError, errorCode, EXIT, UsageError, type ExitCode } from './errors.js';
import { exists, statFile } from './files.js';
import { Git } from './git.js';
import { checkRevision } from './git-history.js';
import { isInside, relativePath } from './path-rules.js';
import { meansLast, withCode } from './registry-select.js';
import { findArchived, openArchive, type Session } from './session.js';
import { toChat, toFile, toReview } from './view-layout.js';
import { createViewer } from './view-server.js';

export interface ViewFlags {
  target?: string;
  port?: number;
  open?: boolean;
}

const HIGHEST_PORT = 65_535;

/** A file wins over a whole code, and that over a revision. The start of an id or a code comes last. */
function locateTarget(session: Session, target: string): string {
  const { env, project } = session;
  const { realRoot } = project.scope;
  const found = [env.cwd, project.root]
    .map((base) => parseTarget(target, base))
    .find(({ file }) => exists(file) && isInside(file, realRoot));
  if (found) {
    const path = relativePath(realRoot, found.file);
    return toFile(path && statFile(found.file)?.isDirectory() ? `${path}/` : path, found.from);
  }
  const archive = openArchive(session);
  const isRevision = (): boolean =>
    project.repository !== undefined &&
    attempt(target, [], () => (checkRevision(new Git(env, project.root), target), true)) === true;
  const isChat = meansLast(archive.chats, target) || withCode(archive.chats, target) !== undefined;
  if (!isChat && isRevision()) return toReview(target);
  if (!isChat && /[/\\]|\.\.|\.[a-z]+(?::\d+)?$/i.test(target)) {
    throw new CamError('not-found', `"${target}" is no chat, file or range of this project.`);
  }
  return toChat(findArchived(session, archive, target).id);
}

async function openBrowser({ out }: Session, address: string): Promise<void> {
  const complain = (): void =>
    out.note('No browser could be opened here. Open that address yourself; over SSH, forward its port.');
  try {
    const child = await (await import('open')).default(address);
    child.once('error', complain).once('exit', (code) => code && complain());
  } catch {
    complain();
  }
}

/** Serves until Ctrl-C. */
export async function view(
  session: Session,
  { target, port = 0, open = true }: ViewFlags,
): Promise<ExitCode> {
  const { out } = session;
  if (port > HIGHEST_PORT) throw new UsageError(`--port must be at most ${HIGHEST_PORT}.`);
  const path = target === undefined ? '/' : locateTarget(session, target);
  const token = randomBytes(16).toString('hex');
  const listener = getRequestListener(createViewer(session, token).fetch);
  const server = createServer((request, response) => void listener(request, response));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    const reason = errorCode(error) === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${errorCode(error)})`;
    throw new CamError('busy', `Port ${port} ${reason}.`, 'Choose another with --port, or leave that out.');
  });

  const stopped = once(process, 'SIGINT');
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}${path}`;
  out.result({ address }, () => [address]);
  out.note('Only this machine can open that. Ctrl-C stops it.');
  if (open) await openBrowser(session, address);
  await stopped;
  server.close().closeAllConnections();
  return EXIT.done;
}
