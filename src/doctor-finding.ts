export interface Finding {
  /** Damage fails the check. A hint does not. */
  level: 'damage' | 'hint';
  kind: string;
  message: string;
  repair: string;
}

export const FIX = 'cam doctor --fix';

export function damage(kind: string, message: string, repair: string): Finding {
  return { level: 'damage', kind, message, repair };
}

export function hint(kind: string, message: string, repair: string): Finding {
  return { level: 'hint', kind, message, repair };
}
