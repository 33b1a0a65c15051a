import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

/** Needs the commits of `commitEdits`. */
export function timeReview(desk, time) {
  const args = ['review', 'HEAD~10..HEAD'];
  const dropCache = () => rmSync(join(desk.project, '.git/cam/cache'), { recursive: true, force: true });
  time('`review` of 10 commits, cold cache', args, dropCache);
  time('`review` of 10 commits', args);
  assert.equal(desk.json(...args).chats.length, 10);
}
