import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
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
