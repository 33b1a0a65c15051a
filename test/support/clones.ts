import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { load } from 'js-yaml';
import { write } from './cursor.js';
import { Desk, scratch } from './desk.js';

export const BRANCH = 'cam-chats';

/** A bare repository with one commit on `main`, and what the chats branch looks like there. */
export class Remote {
  constructor() {
    this.owner = new Desk();
    this.path = join(this.owner.home, 'remote.git');
    write(join(this.owner.project, 'app.txt'), 'one\n');
    this.owner.commit();
    this.owner.git('clone', '-q', '--bare', '.', this.path);
  }

  /** A desk whose `archive` is its clone's copy. */
  clone(id, options) {
    const desk = new Desk({ id, name: `app-${id}`, origin: this.path, ...options });
    desk.archive = join(desk.project, '.git/cam/archive');
    return desk;
  }

  git(args, input) {
    const { status, stdout, stderr } = this.owner.exec('git', args, { cwd: this.path, input });
    if (status !== 0) throw new Error(`git ${args.join(' ')} failed:\n${stderr}`);
    return stdout.trim();
  }

  tip() {
    return this.git(['rev-parse', BRANCH]);
  }

  countCommits(...options) {
    return Number(this.git(['rev-list', '--count', ...options, BRANCH]));
  }

  /** The published codes or labels, by chat. */
  readCodes(kind = 'chat', commit = BRANCH) {
    const records = load(this.git(['show', `${commit}:registry.yaml`]));
    return Object.fromEntries(records.filter((one) => one.kind === kind).map(({ id, code }) => [id, code]));
  }

  /** The name and the content of every object that the branch can reach, as one string. */
  everything() {
    const objects = this.git(['rev-list', '--objects', BRANCH]);
    return objects + this.git(['cat-file', '--batch'], `${objects.replace(/ .*/g, '')}\n`);
  }
}

export function writeScript(path, body) {
  chmodSync(write(path, `#!/bin/sh\n${body}\n`), 0o755);
}

/** The git commands of a sync that change something, in their order. */
export const GIT_STEPS = ['fetch', 'fast-import', 'update-index', 'commit-tree', 'push', 'update-ref'];

/** Runs CAM, and kills it as soon as it has run that git command. Tells whether it came to that. */
export function killAfterGit(desk, args, step) {
  const folder = scratch();
  writeScript(
    join(folder, 'git'),
    `PATH=\${PATH#*:}; git "$@"; status=$?; case " $* " in *" ${step} "*) kill -9 $PPID;; esac; exit $status`,
  );
  return desk.run(args, { env: { PATH: folder + delimiter + desk.env.PATH } }).status === null;
}

/** Reaches origin through a stand-in for SSH. While `stall` exists that hangs, and writes its process id there. */
export function useTunnel(desk, remote) {
  const [tunnel, stall] = ['tunnel', 'stall'].map((name) => join(desk.home, name));
  writeScript(
    tunnel,
    `if [ -e "${stall}" ]; then echo $$ >"${stall}"; exec sleep 600; fi\nfor last; do :; done; exec sh -c "$last"`,
  );
  desk.git('config', 'core.sshCommand', tunnel);
  desk.git('config', 'ssh.variant', 'simple');
  desk.git('remote', 'set-url', 'origin', `tunnel:${remote}`);
  return stall;
}

/** Waits for another process to do something, and fails if it never does. */
export async function until(isDone) {
  for (let tries = 0; tries < 1200 && !isDone(); tries++) await sleep(50);
  if (!isDone()) throw new Error(`It never came to this: ${isDone}`);
}

export const readStalled = (stall) => Number(readFileSync(stall, 'utf8'));

/** A process that has ended but was not yet collected counts as gone. */
export const isGone = (pid) =>
  !/^[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
