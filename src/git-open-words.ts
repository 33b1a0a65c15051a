import type { Git } from './git.js';
import { isSecretFile } from './redact-files.js';

/** What everyone who can read the repository sees. Without a remote, it is what they would be given. */
const TIPS = ['refs/remotes/origin/HEAD', 'refs/remotes/origin/main', 'refs/remotes/origin/master', 'HEAD'];
/** Chats are exported as prose, by CAM and by other tools, and into any folder. So no prose but a README counts. */
const MAY_HOLD_CHATS =
  /(?<!(?:^|\/)README)\.(?:md|markdown|txt|log|jsonl)$|(?:^|\/)(?:registry\.yaml|manifest\.json)$|(?:^|\/)(?:\.specstory|cursor_agents)\/|(?:chat|transcript|conversation|cursor).*\.(?:json|html|ya?ml|csv)$/i;
/** The user's config must not change what is printed. */
const PLAIN_OUTPUT = ['-z', '--no-color', '--no-line-number', '--no-column', '--no-recurse-submodules'];

/**
 * Those of the words that the repository's code holds, outside the `archives`, exported chats and secret files.
 * Undefined before the first commit. The words go to git on stdin, where no other process can see them.
 */
export function findOpenWords(git: Git, words: string[], archives: string[]): Set<string> | undefined {
  const tip = git.findObjects(TIPS).find(Boolean);
  if (!tip) return undefined;
  const skipped = archives.map((folder) => `:(exclude,literal)${folder}`);
  // On a tree, git's threads mostly wait for each other.
  const output = git.ask(
    ['grep', ...PLAIN_OUTPUT, '--threads=1', '-I', '-F', '-w', '-o', '-f', '-', tip, '--', '.', ...skipped],
    {
      input: `${words.join('\n')}\n`,
    },
  );
  const open = new Set<string>();
  // Each match is "<tip>:<path>\0<word>\n".
  for (const [, path = '', word = ''] of (output ?? '').matchAll(/[\da-f]+:([^\0]*)\0(.*)\n/g)) {
    if (!open.has(word) && !MAY_HOLD_CHATS.test(path) && !isSecretFile(path)) open.add(word);
  }
  return open;
}
