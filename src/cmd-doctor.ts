import { listAllowed, type Archive } from './archive.js';
import { ArchiveFolder, REGISTRY } from './archive-folder.js';
import { changeArchive, changeState, withCloneLock } from './change-archive.js';
import type { ChoiceFlags } from './clone-choice.js';
import { adviseRestore, damage, findDamage, FIX, hint, type Finding } from './doctor-archive.js';
import { checkSetup } from './doctor-setup.js';
import { attempt, describeProblem, EXIT, toProblem, type ExitCode, type Problem } from './errors.js';
import { wrap } from './output.js';
import { withHome } from './project.js';
import { loadRules } from './project-secrets.js';
import { findServedWorkTree, findSiteExposure, holdsArchive } from './project-site.js';
import { openArchive, type Session } from './session.js';
import { plural, printable } from './text.js';

/** Rebuilding from a source with such damage would only hide it. */
const SOURCE_DAMAGE = ['registry', 'missing', 'conflict', 'structure', 'count'];

function checkArchive(session: Session): { archive?: Archive; findings: Finding[] } {
  const { archiveDir } = session.project;
  const restore = (name: string): string => adviseRestore(session, new ArchiveFolder(archiveDir), name);
  try {
    const archive = openArchive(session);
    const problems: Problem[] = [];
    const rules = loadRules(session, session.project.clone.state, problems);
    const unread = problems.map((problem) =>
      damage('env', describeProblem(problem), 'Make it readable, or move it away.'),
    );
    rules.allow = listAllowed(rules, archive.registry);
    if (archive.exists) return { archive, findings: [...unread, ...findDamage(archive, rules, restore)] };
    return {
      archive,
      findings: [hint('archive', `There is no archive in ${archiveDir} yet.`, 'cam export')],
    };
  } catch (error) {
    const { kind, message, repair = '' } = toProblem(error);
    const advice = kind === 'conflict' ? 'cam resolve' : kind === 'damaged' ? restore(REGISTRY) : repair;
    return { findings: [damage('registry', message, advice)] };
  }
}

function checkSite(session: Session): Finding[] {
  // `checkSetup` reports a git that fails.
  const exposure = attempt('', [], () => findSiteExposure(session));
  const served = holdsArchive(session.project.workTreeDir) && findServedWorkTree(session.project);
  if (served) return [damage('site', served, 'cam sync, and then the git rm that it prints')];
  return exposure ? [damage('site', exposure.message, exposure.repair)] : [];
}

export async function doctor(
  session: Session,
  { fix, dismiss, acceptSettings = false }: ChoiceFlags & { fix?: boolean; dismiss?: boolean },
): Promise<ExitCode> {
  const { env, out } = session;
  const { clone } = session.project;
  if (fix && clone.damage) {
    await withCloneLock(session, () => clone.repair(acceptSettings));
    session.project = withHome(env, session.project);
    out.note("Repaired the clone's state. cam paths shows where the chats go now.");
  }
  if (dismiss) await changeState(session, () => (clone.record.leftInHistory = []));
  let checked = checkArchive(session);
  let fixed: string[] = [];
  if (fix && checked.findings.some(({ level, kind }) => level === 'damage' && SOURCE_DAMAGE.includes(kind))) {
    out.warn('Nothing was rebuilt, since the files to rebuild from are damaged. Repair those first.');
  } else if (fix && checked.findings.some(({ repair }) => repair === FIX)) {
    fixed = (await changeArchive(session, { full: true }, () => undefined)).draft.transaction.changed;
    checked = checkArchive(session);
  }
  const findings = [
    ...(clone.damage ? [damage('state', clone.damage.message, clone.damage.repair ?? '')] : []),
    ...checked.findings,
    ...checkSite(session),
    ...(await checkSetup(session, checked.archive)),
  ];
  const damaged = findings.filter(({ level }) => level === 'damage').length;
  const chats = checked.archive?.chats.length ?? 0;

  out.result({ ok: damaged === 0, chats, fixed, findings }, () => [
    ...findings.flatMap(({ level, message, repair }) => [
      ...wrap(printable(message), out.columns && out.columns - 8).map(
        (line, index) =>
          (index > 0
            ? ' '.repeat(8)
            : (level === 'damage' ? out.style.red : out.style.yellow)(level.padEnd(8))) + line,
      ),
      `${' '.repeat(8)}→ ${out.style.cyan(printable(repair))}`,
    ]),
    ...(fixed.length > 0 ? [`Rebuilt ${plural(fixed.length, 'file')}.`] : []),
    damaged > 0
      ? `Found damage in ${plural(damaged, 'place')}.`
      : `Checked the set-up and ${plural(chats, 'chat')}: no damage.`,
  ]);
  return damaged > 0 ? EXIT.failed : EXIT.done;
}
