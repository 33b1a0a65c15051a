import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { listWorkspaces } from '../src/cursor-workspaces.js';
import { write } from './support/cursor.js';
import { scratch } from './support/desk.js';

test('a damaged workspace.json is set aside by its id, and a missing one is normal', () => {
  const userDir = scratch();
  const save = (name, text) => write(join(userDir, 'workspaceStorage', name), text);
  save('whole/workspace.json', JSON.stringify({ folder: pathToFileURL(userDir) }));
  save('no-folder/state.vscdb', '');
  const file = save('cut/workspace.json', '{"folder": "fil');
  const [problems, damaged] = [[], new Map()];
  expect(listWorkspaces(userDir, problems, damaged).map(({ id }) => id)).toEqual(['whole']);
  expect(problems).toEqual([]);
  expect([...damaged]).toMatchObject([['cut', { kind: 'damaged', subject: file }]]);
});
