import { Registry, type AnyRecord, type RecordOf } from './registry.js';
import { findLowestFree } from './registry-codes.js';

/**
 * Where both sides have labelled a chat, revisions cannot tell who knew of whom. So the other side's label replaces
 * the `firm` one only if it had seen that: `findSeen` gives the label that it last knew the firm side to have.
 * The result is the other registry, with revisions that say so.
 */
export function settleLabels(
  firm: Registry,
  other: Registry,
  findSeen: (label: RecordOf<'label'>) => RecordOf<'label'> | undefined,
): { registry: Registry; notes: string[] } {
  const notes: string[] = [];
  const settle = (record: AnyRecord): AnyRecord => {
    const rival = firm.get('label', record.id);
    if (record.kind !== 'label' || !rival || rival.code === record.code) return record;
    const seen = findSeen(rival);
    if (seen && seen.code === rival.code) return { ...record, rev: Math.max(record.rev, rival.rev + 1) };
    if (seen?.code !== record.code || record.rev > rival.rev) {
      const code = firm.get('chat', record.id)?.code ?? record.id;
      const outcome = record.code
        ? `loses the label ${record.code} that it was given here`
        : 'keeps that label';
      const how = rival.code ? `as ${rival.code}` : 'with its label removed';
      notes.push(`${code} has been published ${how}, so it ${outcome}.`);
    }
    return rival;
  };
  return { registry: new Registry(other.list().map(settle)), notes };
}

/** Who holds each code and label of the `firm` registry, in lower case, once the other's relabelling is done. */
function findHolders(firm: Registry, other: Registry): Map<string, string> {
  const holders = new Map<string, string>();
  const relabelled = new Map<string, string | undefined>();
  const hold = (code: string | undefined, id: string): void => {
    if (code) holders.set(code.toLowerCase(), id);
  };
  for (const record of firm.list()) {
    const newer = record.kind === 'label' ? other.get('label', record.id) : undefined;
    if (newer && newer.rev > record.rev) relabelled.set(record.id, newer.code?.toLowerCase());
    else if (record.kind === 'retired') hold(record.id, record.id);
    else if ('code' in record) hold(record.code, record.id);
  }
  // A chat whose new label is taken keeps its old one, which another may have wanted in turn.
  for (let size = -1; size !== holders.size;) {
    size = holders.size;
    for (const [id, wanted = ''] of relabelled) {
      if ((holders.get(wanted) ?? id) !== id) hold(firm.get('label', id)?.code, id);
    }
  }
  return holders;
}

/** The index of each workstation. One that only the other side knows moves, if the firm side has its index. */
function chooseIndexes(firm: Registry, other: Registry, notes: string[]): Map<string, number> {
  const indexes = new Map(firm.all('workstation').map(({ id, index }) => [id, index]));
  const firmIndexes = new Set(indexes.values());
  const taken = new Set([...firmIndexes, ...other.all('workstation').map(({ index }) => index)]);
  for (const { id, label, index } of other.all('workstation').filter((one) => !indexes.has(one.id))) {
    const free = firmIndexes.has(index) ? findLowestFree(taken) : index;
    if (free !== index) {
      notes.push(`Another workstation has published as w${index}, so ${label ?? id} is now w${free}.`);
    }
    indexes.set(id, free);
    taken.add(free);
  }
  return indexes;
}

/**
 * Unites two registries so that no code of the `firm` one changes: the other side yields. A chat that loses its
 * code is left with none, and gets the next free one when the change is finished.
 */
export function uniteRegistries(firm: Registry, other: Registry): { registry: Registry; notes: string[] } {
  const notes: string[] = [];
  const records = new Map(firm.list().map((record) => [`${record.kind} ${record.id}`, record]));
  const holders = findHolders(firm, other);
  const indexes = chooseIndexes(firm, other, notes);
  const isTaken = (code: string | undefined, id: string): boolean =>
    (holders.get(code?.toLowerCase() ?? '') ?? id) !== id;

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
