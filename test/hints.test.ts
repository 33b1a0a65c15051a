import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { searchForHints } from '../src/redact-hints.js';

test('finds just the hints that a text holds, in any letter case and at either end', () => {
  const hints = ['://', 'key', 'keypass ', 'API_KEY:', 'pass', 'passphrase'];
  const find = searchForHints(hints);
  // "ы" and "ѫ" end in the same bits as "k", and "zoo" in the same as "://".
  const pieces = [...hints, 'KeY', 'ke', 'y', 'PASS', 'phrase', 'api_', ' ', ':', 'ы', 'ѫey', 'zoo'];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces)), (parts) => {
      const text = parts.join('');
      const held = hints.filter((hint) => text.toLowerCase().includes(hint.toLowerCase()));
      expect(find(text).toSorted()).toEqual(held.toSorted());
    }),
  );
});
