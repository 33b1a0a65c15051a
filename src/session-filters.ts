import type { Archive } from './archive.js';
import { attempt, describeProblem, type Problem } from './errors.js';
import { Git } from './git.js';
import { digest } from './hash.js';
import type { Listed } from './registry-listing.js';
import { filterChats, type Filters } from './registry-select.js';
import type { Session } from './session.js';
import { readWorkstationId } from './user-state.js';

export interface PeopleFilters extends Filters {
  mine?: boolean;
}

/** A short hash of git's `user.email`, which is all that the archive knows of a person. An export needs no git. */
export function identifyPerson({ env, out, project }: Session): string | undefined {
  const problems: Problem[] = [];
  const email = attempt('', problems, () => new Git(env, project.root).readConfig('user.email'));
  for (const problem of problems) out.debug(describeProblem(problem));
  return email ? `p${digest(email.toLowerCase()).slice(0, 8)}` : undefined;
}

/** Whether this person started a chat, or wrote it last, on any of their workstations. */
export function createMineTest(session: Session, { registry }: Archive): (chat: Listed) => boolean {
  const person = identifyPerson(session);
  const own = new Set([
    session.project.config.workstation.id ?? readWorkstationId(session.env, false),
    ...registry.all('workstation').flatMap((other) => (person && other.person === person ? other.id : [])),
  ]);
  return ({ workstationId = '', writer = '' }) => own.has(workstationId) || own.has(writer);
}

export function listFiltered(session: Session, archive: Archive, filters: PeopleFilters): Listed[] {
  const chats = filterChats(archive.list(), filters, session.env.now());
  return filters.mine ? chats.filter(createMineTest(session, archive)) : chats;
}
