import { printBlame } from './blame-print.js';
import { parseTarget, reportBlame } from './blame-request.js';
import { UsageError, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { requireArchive, type Session } from './session.js';

export function blame(session: Session, [target, ...more]: string[]): ExitCode {
  if (target === undefined || more.length > 0) throw new UsageError('Give one file.');
  const { env, out, project } = session;
  const archive = requireArchive(session);
  // Chats and search results name files from the project's root, so that spelling works everywhere too.
  const [typed, fromRoot] = [parseTarget(target, env.cwd), parseTarget(target, project.root)];
  const report = reportBlame(
    session,
    archive,
    exists(typed.file) || !exists(fromRoot.file) ? typed : fromRoot,
  );
  out.result(report.lines, () => printBlame(report, out));
  for (const note of report.notes) out.note(note);
  return out.problems(archive.problems);
}
