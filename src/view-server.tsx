import { timingSafeEqual } from 'node:crypto';
import { join } from 'node:path';
import type { HttpBindings } from '@hono/node-server';
import { Hono, type Context } from 'hono';
import type { Archive } from './archive.js';
import { MANIFEST, REGISTRY } from './archive-folder.js';
import { CamError, explain } from './errors.js';
import { stampFile } from './files.js';
import { digest } from './hash.js';
import { lastSegment } from './path-rules.js';
import { readReview, redactSource } from './review-report.js';
import { findArchived, openArchive, type Session } from './session.js';
import { reopenSession } from './session-open.js';
import { printable } from './text.js';
import { Cache } from './user-cache.js';
import { showChat } from './view-chat.js';
import { showFile } from './view-file.js';
import {
  ASSETS,
  describeSite,
  Notice,
  readAsset,
  renderPage,
  toPolicy,
  type Site,
  type ViewPage,
} from './view-layout.js';
import { showOverview } from './view-overview.js';
import { showBadRange, showCommits, showReview } from './view-review.js';
import { showSearch } from './view-search.js';
import { VIEW_WORDS, type ViewWords } from './view-words.js';

// The viewer's addresses, and who may ask for them. It only reads.

type PageRequest = Context<{ Bindings: HttpBindings }>;
type Show = (request: PageRequest, archive: Archive, words: ViewWords) => ViewPage;

/** Any port, since SSH forwards ports. Another name would be a page elsewhere whose name now leads here. */
const OWN_HOST = /^(?:localhost|127\.0\.0\.1)(?::\d{1,5})?$/i;
const CLIMBS = /^[^?]*(?:[/\\]|%2f|%5c)(?:\.|%2e){2}(?:[/\\?]|%2f|%5c|$)/i;
const LONGEST_QUERY = 500;
const COMMITS_SHOWN = 50;
const MOST_COMMITS = 1600;

const HEADERS = {
  'Content-Security-Policy': `${toPolicy("'self'")}; frame-ancestors 'none'`,
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Cross-Origin-Opener-Policy': 'same-origin',
  // A chat that is forgotten must not live on in the browser's cache.
  'Cache-Control': 'no-store',
};

function hasToken(url: string, token: string): boolean {
  const [given, wanted] = [Buffer.from(url.split(/[/?]/)[1] ?? ''), Buffer.from(token)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

const readQuery = ({ req }: PageRequest, name: string): string | undefined =>
  req.query(name)?.replaceAll('\0', '').trim().slice(0, LONGEST_QUERY) || undefined;
const readCount = (request: PageRequest, name: string): number | undefined =>
  Number(/^\d{1,9}$/.exec(readQuery(request, name) ?? '')?.[0]) || undefined;

function stampArchive({ project }: Session): string {
  return digest(
    project.archiveDir,
    [REGISTRY, MANIFEST].map((name) => stampFile(join(project.archiveDir, name))),
  ).slice(0, 16);
}

export function createViewer(session: Session, token: string): Hono<{ Bindings: HttpBindings }> {
  const { env } = session;
  const base = `/${token}`;
  const app = new Hono<{ Bindings: HttpBindings }>();

  app.use(async (request, next) => {
    const { headers, url = '', method } = request.env.incoming;
    for (const [name, value] of Object.entries(HEADERS)) request.header(name, value);
    if (!OWN_HOST.test(headers.host ?? '')) {
      return request.text('The viewer answers only to localhost and 127.0.0.1.', 403);
    }
    if (method !== 'GET' && method !== 'HEAD') {
      return request.text('The viewer only reads.', 405, { Allow: 'GET, HEAD' });
    }
    if (!hasToken(url, token) || CLIMBS.test(url)) {
      return request.text('Open the address that cam view printed.', 403);
    }
    return next();
  });

  // Taking in what git has fetched holds the clone's lock, so requests wait their turn.
  let reopened: Promise<unknown> = Promise.resolve();
  const reopen = (): Promise<void> =>
    (reopened = reopened.catch(() => undefined).then(() => reopenSession(session))) as Promise<void>;

  // Never saved. It only spares each request from parsing the registry, and the last chat, again.
  const parsed = Cache.empty('');

  const serve =
    (show: Show) =>
    async (request: PageRequest): Promise<Response> => {
      let site: Site = { language: 'en', project: lastSegment(session.project.root), problems: [], base };
      try {
        await reopen();
        site.stamp = stampArchive(session);
        const archive = openArchive(session, parsed);
        site = { ...site, ...describeSite(session, archive) };
        return request.html(renderPage(env, site, show(request, archive, VIEW_WORDS[site.language])));
      } catch (error) {
        const kind = error instanceof CamError ? error.kind : undefined;
        const title = VIEW_WORDS[site.language][kind === 'not-found' ? 'notFound' : 'failed'];
        const page = { title, body: <Notice title={title}>{printable(explain(error))}</Notice> };
        return request.html(
          renderPage(env, site, page),
          kind === 'not-found' ? 404 : kind === 'unsafe' ? 403 : kind === 'usage' ? 400 : 500,
        );
      }
    };

  const pages: Record<string, Show> = {
    '/': (request, archive, words) =>
      showOverview(
        session,
        archive,
        {
          author: readQuery(request, 'author'),
          since: readQuery(request, 'since'),
          file: readQuery(request, 'file'),
          page: readCount(request, 'page'),
        },
        words,
      ),
    '/chat/:name': (request, archive) =>
      showChat(
        archive,
        findArchived(session, archive, request.req.param('name')!),
        {
          turn: readCount(request, 'turn'),
          dropped: readCount(request, 'dropped') === 1,
          marks: readQuery(request, 'mark')?.split(/\s+/),
        },
        parsed,
      ),
    '/search': (request, archive, words) =>
      showSearch(session, archive, readQuery(request, 'q') ?? '', words),
    '/file/': (_, archive, words) => showFile(session, archive, '', undefined, words),
    '/file/:path{.+}': (request, archive, words) =>
      showFile(session, archive, request.req.param('path')!, readCount(request, 'line'), words),
    '/commits': (request, archive, words) =>
      showCommits(
        session,
        archive,
        {
          range: readQuery(request, 'range'),
          chat: readQuery(request, 'chat'),
          limit: Math.min(readCount(request, 'limit') ?? COMMITS_SHOWN, MOST_COMMITS),
        },
        words,
      ),
    '/review': (request, archive, words) => {
      const range = readQuery(request, 'range');
      try {
        return showReview(
          redactSource(session, readReview(session, archive, range), archive.problems),
          range,
          words,
        );
      } catch (error) {
        if (!(error instanceof CamError)) throw error;
        request.status(400);
        return showBadRange(printable(explain(error)), range, words);
      }
    },
  };
  for (const [path, show] of Object.entries(pages)) app.get(base + path, serve(show));
  app.get(base, (request) => request.redirect(`${base}/`));
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(`${base}/${name}`, (request) =>
      request.body(readAsset(env, name as keyof typeof ASSETS), 200, {
        'Content-Type': `${type}; charset=utf-8`,
      }),
    );
  }
  app.get(`${base}/stamp`, async (request) => {
    // A page that cannot be shown says why, so a failure here only has to make the browser ask for it.
    await reopen().catch(() => undefined);
    return request.text(stampArchive(session));
  });
  app.notFound(
    serve(() => {
      throw new CamError('not-found', 'The viewer has no such page.');
    }),
  );
  return app;
}
