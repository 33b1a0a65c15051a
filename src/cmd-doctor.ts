import type { Archive } from './archive.js';
import { MANIFEST, REGISTRY } from './archive-layout.js';
import { openArchive, type Session } from './session.js';
import { ArchiveCheck } from './doctor-archive.js';
import { damage, FIX, hint, type Finding } from './doctor-finding.js';
import { checkSetup } from './doctor-setup.js';
import { attempt, EXIT, type ExitCode, type Problem } from './errors.js';
import { wrap } from './output-layout.js';
import { gitOnArchive } from './output-reports.js';
import { changeArchive } from './change-archive.js';
import { plural, printable } from './text.js';

/** Rebuilding from a source with such damage would only hide it. */
const SOURCE_DAMAGE = ['registry', 'missing', 'conflict', 'structure', 'count'];

function checkArchive(session: Session): { archive?: Archive; findings: Finding[] } {
  const { git, path } = gitOnArchive(session);
  const restore = (names: string[]): string => `${git} checkout HEAD -- ${names.map(path).join(' ')}`;
  const problems: Problem[] = [];
  const checked = attempt('', problems, () => {
    const archive = openArchive(session);
    const findings = archive.exists
      ? new ArchiveCheck(archive, session.project.config.export.redact, restore).run()
      : [hint('archive', `There is no archive in ${session.project.archiveDir} yet.`, 'cam export')];
    return { archive, findings };
  });
  const repairFor = (message: string): string =>
    /Run: (cam resolve)|(Update CAM|Remove it)/.exec(message)?.slice(1).find(Boolean) ??
    restore([message.includes(MANIFEST) ? MANIFEST : REGISTRY]);
  return (
    checked ?? { findings: problems.map(({ message }) => damage('registry', message, repairFor(message))) }
  );
}

export async function doctor(session: Session, fix: boolean): Promise<ExitCode> {
  const { out } = session;
  let checked = checkArchive(session);
  let fixed: string[] = [];
  if (fix && checked.findings.some(({ level, kind }) => level === 'damage' && SOURCE_DAMAGE.includes(kind))) {
    out.warn('Nothing was rebuilt, since the files to rebuild from are damaged. Repair those first.');
  } else if (fix && checked.findings.some(({ repair }) => repair === FIX)) {
    fixed = (await changeArchive(session, { full: true }, () => undefined)).staging.changed;
    checked = checkArchive(session);
  }
  const findings = [...checked.findings, ...(await checkSetup(session, checked.archive))];
  const damaged = findings.filter(({ level }) => level === 'damage').length;
  const chats = checked.archive?.entries.length ?? 0;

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
