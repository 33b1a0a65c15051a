import { Registry, type AnyRecord } from './registry.js';

/**
 * Unites two registries so that no code of the `firm` one changes: the other side yields. A chat that loses its
 * code is left with none, and gets the next free one when the change is finished.
 */
export function uniteRegistries(firm: Registry, other: Registry): { registry: Registry; notes: string[] } {
  const notes: string[] = [];
  const records = new Map(firm.list().map((record) => [`${record.kind} ${record.id}`, record]));
  const holders = new Map<string, string>();
  for (const record of records.values()) {
    const code = record.kind === 'retired' ? record.id : 'code' in record && record.code;
    if (code) holders.set(code.toLowerCase(), record.id);
  }
  const isTaken = (code: string | undefined, id: string): boolean =>
    (holders.get(code?.toLowerCase() ?? '') ?? id) !== id;

  const indexes = new Map(firm.all('workstation').map(({ id, index }) => [id, index]));
  const taken = new Set([...firm.all('workstation'), ...other.all('workstation')].map(({ index }) => index));
  const firmIndexes = new Set(indexes.values());
  for (const { id, label, index } of other.all('workstation').filter((one) => !indexes.has(one.id))) {
    let free = firmIndexes.has(index) ? 1 : index;
    while (firmIndexes.has(free) || (free !== index && taken.has(free))) free++;
    if (free !== index) {
      notes.push(`Another workstation has published as w${index}, so ${label ?? id} is now w${free}.`);
    }
    indexes.set(id, free);
    taken.add(free);
  }

  const yieldToFirm = (record: AnyRecord): AnyRecord | undefined => {
    switch (record.kind) {
      case 'workstation':
        return { ...record, index: indexes.get(record.id)! };
      case 'chat': {
        const { code, workstation } = { ...firm.get('chat', record.id) };
        if (code) return { ...record, code, workstation: workstation ?? record.workstation };
        const index = indexes.get(record.workstation ?? '');
        const moved = index ? record.code?.replace(/^w\d+/, `w${index}`) : record.code;
        if (!isTaken(moved, record.id)) return { ...record, code: moved };
        notes.push(`Another chat has been published as ${moved}, so the one here gets a new code.`);
        return { ...record, code: undefined };
      }
      case 'label':
        if (!isTaken(record.code, record.id)) return record;
        notes.push(`Another chat has been published as ${record.code}, so the one here loses that label.`);
        return undefined;
      case 'forgotten':
        return {
          ...record,
          code:
            firm.get('chat', record.id)?.code ?? (isTaken(record.code, record.id) ? undefined : record.code),
        };
      default:
        return record;
    }
  };
  for (const record of other.list()) {
    const key = `${record.kind} ${record.id}`;
    const kept = record.rev > (records.get(key)?.rev ?? 0) && yieldToFirm(record);
    if (kept) records.set(key, kept);
  }
  return { registry: new Registry([...records.values()]), notes };
}
