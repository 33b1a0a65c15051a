import type { Registry } from './registry.js';

/** All that the registry knows of one chat. */
export interface RegisteredChat {
  id: string;
  /** The label, or else the automatic code. Empty for a chat that no export has adopted yet. */
  code: string;
  automaticCode: string;
  /** The path within the archive. */
  markdown: string;
  slug?: string;
  workstationId?: string;
  /** Its label, or else its id. */
  workstation?: string;
  parent?: string;
  forkOf?: string;
  created?: string;
  writer?: string;
  source?: string;
}

/** In order of creation. */
export function listChats(registry: Registry): RegisteredChat[] {
  return registry.all('chat').map((chat) => {
    const label = registry.get('label', chat.id);
    const copy = registry.get('copy', chat.id);
    const code = label?.code ?? chat.code ?? '';
    const name = chat.parent ? `subagents/${chat.id}` : code && chat.slug ? `${code}--${chat.slug}` : chat.id;
    return {
      id: chat.id,
      code,
      automaticCode: chat.code ?? '',
      markdown: (label?.code ? label.file : chat.file) ?? `markdown/${name}.md`,
      slug: chat.slug,
      workstationId: chat.workstation,
      workstation: registry.get('workstation', chat.workstation ?? '')?.label ?? chat.workstation,
      parent: chat.parent,
      forkOf: chat.fork_of,
      created: chat.created,
      writer: copy?.writer,
      source: copy?.source,
    };
  });
}
