import type { Secret } from './redact-marker.js';
import type { SecondOpinion } from './redact-opinion.js';
import { describeShape, type ValueShape } from './redact-shape.js';
import { isLiteralSecret, isStandIn } from './redact-values.js';
import type { NameKind } from './redact-words.js';

// The one place that decides whether a candidate is a secret. The other `redact-*` files only gather evidence.

/** Where a value stands, from the most telling place to the least. */
export type ValuePlace =
  /** Where only a credential can: in a URL before the `@`, after `mysql -p`. */
  | 'slot'
  /** As the literal that code or a setting gives to a name. */
  | 'assigned'
  /** Right after a telling word, on the line below it, in its column, or typed into its field. */
  | 'labelled'
  /** In one sentence or command with such a word. */
  | 'near';

export interface SecretEvidence {
  value: string;
  place: ValuePlace;
  /** What the name or the word beside it announces. */
  name: NameKind;
}

export interface SecretCandidate extends SecretEvidence, Secret {}

/** The less that the place and the word tell, the more the value itself must look like a secret. */
const SECRET_SHAPES: Record<'labelled' | 'near', Record<NameKind, ValueShape[]>> = {
  labelled: {
    password: ['generated', 'hex', 'id', 'password', 'weak-password'],
    key: ['generated', 'hex', 'id', 'password'],
    unsure: ['generated', 'hex'],
  },
  near: {
    password: ['generated', 'hex', 'password'],
    key: ['generated', 'hex'],
    unsure: ['generated'],
  },
};

export function isSecret({ value, place, name }: SecretEvidence, opinion?: SecondOpinion): boolean {
  if (isStandIn(value)) return false;
  if (place === 'slot') return true;
  if (place === 'assigned') return isLiteralSecret(name, value);
  if (!SECRET_SHAPES[place][name].includes(describeShape(value))) return false;
  // Nothing calls this value a secret outright, so the project's code may show that it is just a name.
  return place === 'labelled' || !opinion?.isOpen(value);
}

export function toKind(name: NameKind): string {
  return name === 'password' ? name : 'key';
}
