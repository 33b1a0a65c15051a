import { join } from 'node:path';
import { Desk, scratch } from './desk.js';

export function bareRemote(desk) {
  const remote = join(scratch(), 'remote.git');
  desk.git('init', '-q', '--bare', remote);
  return remote;
}

/** A desk whose project has been pushed to `origin`. */
export function withRemote() {
  const a = new Desk({ id: 'desk-a' });
  const remote = bareRemote(a);
  a.git('commit', '-q', '--allow-empty', '-m', 'Start');
  a.git('remote', 'add', 'origin', remote);
  a.git('push', '-qu', 'origin', 'main');
  return { a, remote };
}

/** All that any branch of a remote but `main` has ever held. */
export const published = (desk, remote) =>
  desk.git('-C', remote, 'log', '-p', '--exclude=main', '--branches').trim();
