import type { Git } from './git.js';
import { findDefaultBranch } from './git-branches.js';
import { isSecretFile } from './redact-files.js';

/** Chats are exported as prose, by CAM and by other tools, and into any folder. So no prose but a README counts. */
const MAY_HOLD_CHATS =
  /(?<!(?:^|\/)README)\.(?:md|markdown|txt|log|jsonl)$|(?:^|\/)(?:registry\.yaml|manifest\.json)$|(?:^|\/)(?:\.specstory|cursor_agents)\/|(?:chat|transcript|conversation|cursor).*\.(?:json|html|ya?ml|csv)$/i;
/** The user's config must not change what is printed. */
const PLAIN_OUTPUT = ['-z', '--no-color', '--no-line-number', '--no-column', '--no-recurse-submodules'];

const FIRST_BYTES = 65_536;

/** The commit that everyone who can read the repository sees. Without a remote, it is what they would be given. */
export function findOpenTip(git: Git): string | undefined {
  const branch = findDefaultBranch(git);
  return git.findObjects([branch?.startsWith('refs/remotes/') ? branch : 'HEAD'])[0];
}

/**
 * Those of the words that a commit's code holds, outside the `archives`, exported chats and secret files.
 * The words go to git on stdin, where no other process can see them.
 */
export function findOpenWords(git: Git, tip: string, words: string[], archives: string[]): Set<string> {
  const skipped = archives.map((folder) => `:(exclude,literal)${folder}`);
  // On a tree, git's threads mostly wait for each other.
  const args = [
    'grep',
    ...PLAIN_OUTPUT,
    '--threads=1',
    '-I',
    '-F',
    '-w',
    '-o',
    '-f',
    '-',
    tip,
    '--',
    '.',
    ...skipped,
  ];
  const open = new Set<string>();
  // One hit is enough, so a common word stops the search, which starts again for the words that are left.
  for (let left = words, enough = FIRST_BYTES; left.length > 0; enough *= 8) {
    const output = git.ask(args, { input: `${left.join('\n')}\n`, enough }) ?? '';
    // Each match is "<tip>:<path>\0<word>\n".
    for (const [, path = '', word = ''] of output.matchAll(/[\da-f]+:([^\0]*)\0(.*)\n/g)) {
      if (!open.has(word) && !MAY_HOLD_CHATS.test(path) && !isSecretFile(path)) open.add(word);
    }
    left = Buffer.byteLength(output) > enough ? left.filter((word) => !open.has(word)) : [];
  }
  return open;
}
