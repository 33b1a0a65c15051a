import { readBase, readBranchState } from './branch-state.js';
import { followsFrom } from './branch-tree.js';
import type { Git } from './git.js';
import { digest } from './hash.js';
import type { Session } from './session.js';
import type { Destination } from './sync-destination.js';

/** Consent is for one push URL and branch, under the settings that decide what is exported. */
export function describeConsent(
  { project }: Session,
  { place }: Destination,
): { place: string; settings: string } {
  const { config } = project;
  const patterns = config.export.redact.patterns.map(String);
  return {
    place,
    settings: digest(config.project, config.cursor, config.export, patterns),
  };
}

/** Why the user must be asked before anything is sent. Undefined if they have agreed. */
export function findReasonToAsk(
  session: Session,
  git: Git,
  destination: Destination,
  tip: string | undefined,
): string | undefined {
  const { cloneDir, archiveDir } = session.project;
  const [{ consent }, wanted] = [readBranchState(cloneDir), describeConsent(session, destination)];
  if (consent?.place !== wanted.place) return 'This clone has not published there before.';
  if (consent.settings === undefined || !followsFrom(git, tip, readBase(cloneDir, archiveDir)?.tip)) {
    return `The branch has ${tip ? 'been purged or rewritten' : 'vanished'} since you agreed to publish.`;
  }
  if (consent.settings === wanted.settings) return undefined;
  return 'The settings that decide what is exported have changed since you agreed to publish.';
}
