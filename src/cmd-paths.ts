import { namePlace } from './clone-schema.js';
import { EXIT, type ExitCode } from './errors.js';
import { exists } from './files.js';
import { openArchive, type Session } from './session.js';
import { describeTask, reportHome } from './session-status.js';
import { printable } from './text.js';

export function paths(session: Session): ExitCode {
  const { out, project } = session;
  const described = (path: string): { path: string; exists: boolean } => ({ path, exists: exists(path) });
  const remote = project.home === 'branch' ? project.clone.record.choice?.remote : undefined;
  const places = {
    config: project.configFile ? described(project.configFile) : null,
    project: described(project.root),
    slug: project.cursor.slug,
    transcripts: described(project.cursor.transcriptsDir),
    database: described(project.cursor.database),
    home: project.home,
    ...(remote && { place: namePlace(remote) }),
    archive: described(project.archiveDir),
    ...(project.pagesDir !== project.archiveDir && { pages: described(project.pagesDir) }),
    state: described(project.clone.dir),
  };
  const { tasks, ...report } =
    project.home === 'branch' ? reportHome(session, openArchive(session)) : { tasks: [] };
  out.result({ ...places, ...report }, () =>
    Object.entries(places)
      .map(([name, place]) => {
        const label = out.style.bold(name.padEnd(12));
        if (place === null || typeof place === 'string') return label + (place ?? 'none; the defaults apply');
        return `${label}${printable(place.path)} ${place.exists ? out.style.green('(exists)') : out.style.yellow('(missing)')}`;
      })
      .concat(tasks.map(describeTask)),
  );
  return EXIT.done;
}
