// The viewer's script. Every page reads without it: it adds keys, search as you type, and keeping up with the archive.

const POLL_MS = 2000;
const TYPING_MS = 120;
/** A little below where a link puts the top of a turn. */
const READING_LINE_PX = 120;

const { base } = document.body.dataset;
const find = <T extends HTMLElement>(selector: string, within: ParentNode = document): T | null =>
  within.querySelector<T>(selector);
const findAll = <T extends HTMLElement>(selector: string): T[] => [...document.querySelectorAll<T>(selector)];
const searchBox = find<HTMLInputElement>('[role=search] input');

/** Undefined once the server has stopped, which the page then says. */
async function fetchText(address: string): Promise<string | undefined> {
  const answer = await fetch(address).then(
    (response) =>
      response.status === 403 && !response.headers.get('content-type')?.includes('html')
        ? undefined
        : response.text(),
    () => undefined,
  );
  find('#stopped')!.hidden = answer !== undefined;
  return answer;
}

async function fetchPage(address: string): Promise<Document | undefined> {
  const html = await fetchText(address);
  return html === undefined ? undefined : new DOMParser().parseFromString(html, 'text/html');
}

let newestRequest = 0;
let shownAddress = location.pathname + location.search;

/** Replaces one part of the page by that of another address, unless a newer request has overtaken this one. */
async function replacePart(selector: string, address: string): Promise<boolean> {
  const request = ++newestRequest;
  find(selector)?.setAttribute('aria-busy', 'true');
  const page = await fetchPage(address);
  if (request !== newestRequest) return false;
  find(selector)?.removeAttribute('aria-busy');
  if (!page) return false;
  const part = find(selector, page) ? selector : 'main';
  find(part)!.replaceWith(find(part, page)!);
  find('.top nav')!.replaceWith(find('.top nav', page)!);
  document.title = page.title;
  if (part === 'main') prepare();
  return true;
}

function remember(address: string, isNewEntry: boolean): void {
  history[isNewEntry ? 'pushState' : 'replaceState'](null, '', address);
  shownAddress = location.pathname + location.search;
}

function followScroll(): void {
  const current = findAll('article > .turn').find(
    (turn) => turn.getBoundingClientRect().bottom > READING_LINE_PX,
  );
  const link = current && find(`.outline a[href="#${current.id}"]`);
  if (!link || link.ariaCurrent) return;
  find('.outline [aria-current]')?.removeAttribute('aria-current');
  link.ariaCurrent = 'true';
  const outline = find('.outline')!;
  outline.scrollTop = link.offsetTop - outline.clientHeight / 2;
}

function prepare(): void {
  for (const mark of findAll('article mark')) {
    for (let fold = mark.closest('details'); fold; fold = fold.parentElement!.closest('details')) {
      if (!find('mark', fold.closest('.turn')!)?.closest('details')) break;
      fold.open = true;
    }
  }
  for (const place of findAll('[data-load]')) {
    void fetchPage(place.dataset.load!).then((page) =>
      place.replaceChildren(...(page && find('#part', page) ? [find('#part', page)!] : [])),
    );
  }
  followScroll();
}

async function keepUp(): Promise<void> {
  const stamp = document.hidden ? undefined : await fetchText(`${base}/stamp`);
  if (
    stamp !== undefined &&
    stamp !== find('main')!.dataset.stamp &&
    !find('[aria-busy], main input:focus')
  ) {
    const open = findAll<HTMLDetailsElement>('main details').map((fold) => fold.open);
    if (await replacePart('main', location.href)) {
      findAll<HTMLDetailsElement>('main details').forEach(
        (fold, index) => (fold.open = open[index] ?? fold.open),
      );
    }
  }
  setTimeout(() => void keepUp(), POLL_MS);
}

/** From the item that has the focus, or else from what is on the screen. */
function moveBy(step: number): void {
  const items = findAll('main [data-item]');
  const isVisible = (item: HTMLElement): boolean =>
    item.getBoundingClientRect().top >= 0 && item.getBoundingClientRect().top < innerHeight;
  const focused = items.findIndex((item) => item === document.activeElement && isVisible(item));
  const below = items.findIndex((item) => item.getBoundingClientRect().top >= 50);
  const item = items[focused >= 0 ? focused + step : (below < 0 ? items.length : below) + Math.min(step, 0)];
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: item.closest('.turn') ? 'start' : 'nearest' });
}

const KEYS: Record<string, () => void> = {
  '/': () => searchBox?.select(),
  j: () => moveBy(1),
  k: () => moveBy(-1),
  '[': () => find('a[rel=prev]')?.click(),
  ']': () => find('a[rel=next]')?.click(),
  '?': () => find<HTMLDialogElement>('#keys')!.showModal(),
};

addEventListener('keydown', (event) => {
  const { key, ctrlKey, metaKey, altKey, target } = event;
  const isTyping = target instanceof Element && target.matches('input, select');
  // AltGr, which many keyboards need for the brackets, comes as Ctrl with Alt.
  const action = isTyping
    ? { Escape: () => (target as HTMLElement).blur(), ArrowDown: target === searchBox && (() => moveBy(1)) }[
        key
      ]
    : !metaKey && (!ctrlKey || altKey) && KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (key === '/') searchBox?.focus();
  action();
});

let typing: number | undefined;

async function search(): Promise<boolean> {
  clearTimeout(typing);
  const address = `${base}/search?q=${encodeURIComponent(searchBox!.value)}`;
  if (!(await replacePart('main', address))) return false;
  remember(address, location.pathname !== `${base}/search`);
  scrollTo(0, 0);
  return true;
}

searchBox?.addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(() => void search(), TYPING_MS);
});
searchBox?.form!.addEventListener('submit', (event) => {
  event.preventDefault();
  void search().then((isShown) => isShown && moveBy(1));
});

addEventListener('change', ({ target }) => {
  if (target instanceof HTMLSelectElement) target.form!.requestSubmit();
});

addEventListener('click', (event) => {
  const line = (event.target as Element).closest<HTMLAnchorElement>('.source a[id]');
  if (!line || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Selecting some code ends in a click too.
  if (!getSelection()!.isCollapsed) return;
  find('.source [aria-current]')?.removeAttribute('aria-current');
  line.ariaCurrent = 'true';
  remember(line.href, true);
  void replacePart('#why', line.href);
});

addEventListener('popstate', () => {
  if (location.pathname + location.search !== shownAddress) location.reload();
});
addEventListener('scroll', followScroll, { passive: true });

document.documentElement.classList.add('scripted');
prepare();
if (base) setTimeout(() => void keepUp(), POLL_MS);
