const SAFE_ID = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))(?!.*\.\.)\w(?:[\w.-]{0,198}[\w-])?$/i;

/** Whether an id can be a file name on every system, and never leads out of its folder. */
export function isSafeId(id: string): boolean {
  return SAFE_ID.test(id);
}

/** A chat's id as Cursor spells it in transcript file names. CAM uses that spelling everywhere. */
export function toChatId(composerId: string): string {
  const escape = (character: string): string =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '_$&');
  return composerId.replace(/[^\w.-]/gu, escape).slice(0, 200);
}
