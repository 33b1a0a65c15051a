import type { ExitCode } from './errors.js';
import { showInPager } from './git-pager.js';
import { printReview } from './review-print.js';
import { readReview, redactSource } from './review-report.js';
import { requireArchive, type Session } from './session.js';

export interface ReviewFlags {
  range?: string;
  markdown?: boolean;
  html?: boolean;
  withText?: boolean;
  patch?: boolean;
  pager?: boolean;
}

export async function review(session: Session, flags: ReviewFlags): Promise<ExitCode> {
  const { env, out } = session;
  const archive = requireArchive(session);
  const found = readReview(session, archive, flags.range);
  if (flags.html) {
    const html = (await import('./view-single.js')).renderReviewFile(
      session,
      archive,
      redactSource(session, found, archive.problems),
    );
    out.result({ html }, () => [html]);
  } else if (flags.markdown) {
    const [{ createCiting }, { printReviewAsMarkdown }] = await Promise.all([
      import('./review-links.js'),
      import('./review-markdown.js'),
    ]);
    const redacted = redactSource(session, found, archive.problems);
    out.result(redacted, () => [
      printReviewAsMarkdown(redacted, createCiting(session, archive, found.range.head, flags.withText)),
    ]);
  } else {
    out.result(found, () => {
      const lines = printReview(found, out, flags.patch);
      return flags.pager !== false && showInPager(env, lines) ? [] : lines;
    });
    for (const note of found.notes) out.note(note);
  }
  return out.problems(archive.problems);
}
