import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { raw } from 'hono/html';
import { createContext, useContext, type Child, type PropsWithChildren } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Archive } from './archive.js';
import type { Environment } from './environment.js';
import { describeProblem, type Problem } from './errors.js';
import { lastSegment } from './path-rules.js';
import type { Language } from './registry.js';
import { WORDS, type Words } from './render-words.js';
import type { Session } from './session.js';
import { printable } from './text.js';
import { VIEW_WORDS, type ViewWords } from './view-words.js';

// What every page has around it, and the addresses by which pages lead to each other.

export type Html = JSX.Element;

export interface Site {
  language: Language;
  project: string;
  /** What every address starts with. A page in one file has none, and so no links. */
  base?: string;
  /** Changes whenever the archive does. */
  stamp?: string;
  problems: Problem[];
}

export interface ViewPage {
  title: string;
  section?: 'overview' | 'files' | 'commits' | 'review';
  query?: string;
  body: Html;
}

const SiteContext = createContext<Site>({ language: 'en', project: '', problems: [] });

export const useSite = (): Site => useContext(SiteContext);
export const useWords = (): ViewWords & { page: Words } => ({
  ...VIEW_WORDS[useSite().language],
  page: WORDS[useSite().language],
});

type AddressQuery = Record<string, string | number | false | null | undefined>;

export function toAddress(path: string, query: AddressQuery = {}, anchor?: string): string {
  const given = Object.entries(query).flatMap(([key, value]): [string, string][] =>
    value ? [[key, String(value)]] : [],
  );
  const search = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
  return `/${path.toWellFormed().split('/').map(encodeURIComponent).join('/')}${search}${anchor ? `#${anchor}` : ''}`;
}

export const toChat = (id: string, turn?: number | null, query?: AddressQuery): string =>
  toAddress(`chat/${id}`, { turn, ...query }, turn ? `turn-${turn}` : undefined);
export const toFile = (path: string, line?: number): string =>
  toAddress(`file/${path}`, { line }, line ? `L${line}` : undefined);
export const toReview = (range: string): string => toAddress('review', { range });

/** A link within the viewer, or its text alone in a page that stands by itself. */
export function To({
  to,
  children,
  ...attributes
}: PropsWithChildren<{ to: string } & Record<string, unknown>>): Html {
  const { base } = useSite();
  return base === undefined ? (
    <span class={attributes.class as string}>{children}</span>
  ) : (
    <a href={base + to} {...attributes}>
      {children}
    </a>
  );
}

const COLOURS = 8;

/** The class of the colour that goes with a place in a list. */
export const toColour = (index: number): string => `c${index % COLOURS}`;

export function Person({ name }: { name: string | null | undefined }): Html {
  return name ? (
    <To to={toAddress('', { author: name })} class="person">
      {name}
    </To>
  ) : (
    <></>
  );
}

/** Short facts on one line. */
export function FactLine({ items }: { items: Child[] }): Html {
  return (
    <p class="facts">
      {items.filter(Boolean).map((item) => (
        <span>{item}</span>
      ))}
    </p>
  );
}

export function Notice({ title, children }: PropsWithChildren<{ title?: string }>): Html {
  return (
    <div class="empty">
      {title && <h1>{title}</h1>}
      <p>{children}</p>
    </div>
  );
}

/** A part of another page that is slow to work out. The script fetches it, and without one the link leads there. */
export function Later({ title, from }: { title: string; from: string }): Html {
  const { base } = useSite();
  return base === undefined ? (
    <></>
  ) : (
    <section class="side">
      <h2>
        <To to={from}>{title}</To>
      </h2>
      <div data-load={base + from}>
        <p class="loading">{useWords().loading}</p>
      </div>
    </section>
  );
}

export function Pager({
  previous,
  next,
}: Partial<Record<'previous' | 'next', [to: string, text: string] | false>>): Html {
  if (!previous && !next) return <></>;
  return (
    <p class="pager">
      {previous && (
        <To to={previous[0]} rel="prev">
          ← {previous[1]}
        </To>
      )}
      {next && (
        <To to={next[0]} rel="next">
          {next[1]} →
        </To>
      )}
    </p>
  );
}

function Header({ section, query }: ViewPage): Html {
  const [{ base, project }, words] = [useSite(), useWords()];
  const sections = { overview: '/', files: '/file/', commits: '/commits', review: '/review' };
  return (
    <header class="top">
      <To to="/" class="project">
        {project}
      </To>
      {base !== undefined && (
        <>
          <nav aria-label={project}>
            {Object.entries(sections).map(([name, to]) => (
              <To to={to} aria-current={name === section ? 'page' : undefined}>
                {words[name as keyof typeof sections]}
              </To>
            ))}
          </nav>
          <form role="search" action={`${base}/search`}>
            <input
              type="search"
              name="q"
              value={query}
              placeholder={words.searchHint}
              aria-label={words.search}
              autocomplete="off"
            />
            <kbd aria-hidden="true">/</kbd>
          </form>
        </>
      )}
    </header>
  );
}

function Document({ page, head, script }: { page: ViewPage; head: Html; script: Html }): Html {
  const [{ language, project, base, stamp, problems }, words] = [useSite(), useWords()];
  const messages = [...new Set(problems.map(describeProblem))];
  return (
    <html lang={language}>
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="referrer" content="no-referrer" />
        <title>{`${page.title} · ${project}`}</title>
        <link rel="icon" href="data:," />
        {head}
      </head>
      <body data-base={base}>
        <a class="skip" href="#main">
          {words.skip}
        </a>
        <Header {...page} />
        <p id="stopped" class="banner" role="alert" hidden>
          {words.stopped}
        </p>
        <main id="main" data-stamp={stamp}>
          {messages.slice(0, 5).map((message) => (
            <p class="banner">
              {words.couldNotRead}: {message}
            </p>
          ))}
          {page.body}
        </main>
        <dialog id="keys" aria-label={words.keys}>
          <h2>{words.keys}</h2>
          <dl>
            {words.keyList.map(([keys, action]) => (
              <>
                <dt>
                  {keys!.split('  ').map((key) => (
                    <kbd>{key}</kbd>
                  ))}
                </dt>
                <dd>{action}</dd>
              </>
            ))}
          </dl>
          <form method="dialog">
            <button>{words.close}</button>
          </form>
        </dialog>
        {script}
      </body>
    </html>
  );
}

export const ASSETS = { 'view.css': 'text/css', 'view.js': 'text/javascript' };

export function readAsset({ camDir }: Environment, name: keyof typeof ASSETS): string {
  return readFileSync(join(camDir, 'dist', name), 'utf8');
}

export const toPolicy = (own: string, style = own, script = own): string =>
  `default-src 'none'; style-src ${style}; script-src ${script}; connect-src ${own}; form-action ${own}; img-src data:; base-uri 'none'`;

/** With no `base`, the page holds its style and its script, and can make no request. */
export function renderPage(env: Environment, site: Site, page: ViewPage): string {
  const [style, script] =
    site.base === undefined ? [readAsset(env, 'view.css'), readAsset(env, 'view.js')] : [];
  const allow = (text = ''): string => `'sha256-${hash('sha256', text, 'base64')}'`;
  const head = style ? (
    <>
      <meta http-equiv="Content-Security-Policy" content={toPolicy("'none'", allow(style), allow(script))} />
      {raw(`<style>${style}</style>`)}
    </>
  ) : (
    <link rel="stylesheet" href={`${site.base}/view.css`} />
  );
  const whole = (
    <SiteContext.Provider value={site}>
      <Document
        page={page}
        head={head}
        script={script ? raw(`<script>${script}</script>`) : <script src={`${site.base}/view.js`} />}
      />
    </SiteContext.Provider>
  );
  return `<!doctype html>${whole as string}`;
}

export function describeSite({ project }: Session, archive: Archive): Site {
  return {
    language: project.config.export.index_language ?? archive.language,
    project: printable(archive.registry.get('project', 'project')?.name ?? lastSegment(project.root)),
    problems: archive.problems,
  };
}
