import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { chat, turn } from './support/chats.js';
import { write } from './support/cursor.js';
import { Desk } from './support/desk.js';
import { buildProject, listPages, stopViewers, Viewer } from './support/viewer.js';

// npm run test:browser. It drives the Chromium on the PATH, or the one that CHROMIUM names.

const require = createRequire(import.meta.url);
const { chromium } = require('playwright-core');
const axe = require('axe-core');

const DESKTOP = { width: 1440, height: 900 };
const PHONE = { width: 390, height: 844 };

function findChromium() {
  const found =
    process.env.CHROMIUM ??
    process.env.PATH.split(delimiter)
      .map((folder) => join(folder, 'chromium'))
      .find(existsSync);
  if (!found) throw new Error('Install chromium, or set CHROMIUM to the path of Chrome or Chromium.');
  return found;
}

let browser, project, viewer;
const errors = [];

beforeAll(async () => {
  project = buildProject();
  viewer = await Viewer.start(project.desk);
  browser = await chromium.launch({ executablePath: findChromium() });
});
afterEach(async () => {
  const seen = errors.splice(0);
  for (const context of browser.contexts()) await context.close();
  errors.length = 0;
  expect(seen).toEqual([]);
});
afterAll(() => Promise.all([browser?.close(), stopViewers()]));

/** A test fails if its page logs an error, which a breach of the content security policy also does. */
async function openTab(options) {
  const page = await browser.newPage({ viewport: DESKTOP, ...options });
  page.setDefaultTimeout(15_000);
  page.on('pageerror', (error) => errors.push(String(error)));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  return page;
}

async function visit(path, { root = viewer.root, ...options } = {}) {
  const page = await openTab(options);
  await page.goto(root + path);
  return page;
}

/** Serious findings with every fold open, and whether the page is wider than the screen. */
async function audit(page) {
  await page.waitForSelector('.loading', { state: 'detached' });
  await page.locator('details').evaluateAll((folds) => folds.forEach((fold) => (fold.open = true)));
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })');
  const overflows = await page.evaluate('document.documentElement.scrollWidth > innerWidth');
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes: [{ html, failureSummary }] }) => `${id}: ${html.slice(0, 80)} ${failureSummary}`)
    .concat(overflows ? 'It scrolls sideways.' : []);
}

const readFocus = (page) => page.locator(':focus').innerText();
const saveFile = (...args) =>
  pathToFileURL(write(join(project.desk.home, 'page.html'), project.desk.cam(...args, '--html'))).href;

describe.each([
  ['light', 'desktop', DESKTOP],
  ['dark', 'desktop', DESKTOP],
  ['light', 'phone', PHONE],
])('in %s on a %s', (colorScheme, _, viewport) => {
  test('no page has a serious finding', async () => {
    const page = await openTab({ colorScheme, viewport });
    const findings = [];
    for (const [name, path] of Object.entries(listPages(project))) {
      await page.goto(viewer.root + path);
      findings.push(...(await audit(page)).map((finding) => `${name}: ${finding}`));
    }
    await page.keyboard.press('?');
    expect([...findings, ...(await audit(page))]).toEqual([]);
    const [red] = /\d+/.exec(await page.evaluate('getComputedStyle(document.body).color'));
    expect(Number(red) > 128).toBe(colorScheme === 'dark');
  });

  test.each([
    ['show', 'w1-1'],
    ['review', 'main..limit'],
  ])('the file of %s works from disk, and makes no request', async (...args) => {
    const [address, page, requests] = [saveFile(...args), await openTab({ colorScheme, viewport }), []];
    await page.clock.install();
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(address);
    await page.clock.runFor(10_000);
    await page.keyboard.press('?');
    expect(await page.locator('#keys').isVisible()).toBe(true);
    await page.keyboard.press('Escape');
    expect(await audit(page)).toEqual([]);
    expect(requests).toEqual([address]);
  });
});

test('the keys move between items and chats, and list themselves', async () => {
  const page = await visit('/');
  const titles = await page.locator('main [data-item]').allInnerTexts();
  for (const key of 'jjjk') await page.keyboard.press(key);
  expect(await readFocus(page)).toBe(titles[1]);
  for (const [key, title] of [
    ['Enter', titles[1]],
    ['[', titles[0]],
    [']', titles[1]],
  ]) {
    await Promise.all([page.waitForEvent('load'), page.keyboard.press(key)]);
    expect(await page.locator('h1').innerText()).toBe(title);
  }
  await page.keyboard.press('?');
  expect(await page.locator('#keys').isVisible()).toBe(true);
  await page.keyboard.press('Escape');
  expect(await page.locator('#keys').isVisible()).toBe(false);
});

test('j and k go from turn to turn, and the outline follows', async () => {
  const page = await visit(`/chat/${project.long.id}`);
  for (const key of 'jjjjjjjjjjk') await page.keyboard.press(key);
  expect(await readFocus(page)).toBe('Turn 9');
  await page.waitForSelector('.outline [aria-current][href="#turn-9"]');
});

test('a question leads to its turn without the mouse, and Back retraces the way', async () => {
  const page = await visit('/');
  await page.keyboard.press('/');
  await page.keyboard.type('proxy');
  await page.waitForURL('**/search?q=proxy');
  expect(await page.locator('main mark').first().innerText()).toBe('proxy');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.waitForURL('**#turn-3');
  expect(await page.locator('#turn-3 .prompt mark').isVisible()).toBe(true);

  await page.goBack();
  await page.getByRole('link', { name: 'Limit login attempts' }).waitFor();
  expect(await page.getByRole('searchbox').inputValue()).toBe('proxy');
  await page.goBack();
  await page.waitForSelector('.activity');
});

test('a line leads to its reason and on to its turn, and Back returns to the line before', async () => {
  const page = await visit('/file/src/login.ts');
  const why = page.locator('#why');
  await page.click('#L4');
  await why.getByText('After logging in on Safari').waitFor();
  await page.click('#L1');
  await why.getByText('Line 1', { exact: true }).waitFor();
  await page.goBack();
  await why.getByText('Line 4', { exact: true }).waitFor();
  await why.getByRole('link', { name: 'Fix the login redirect loop' }).click();
  await page.waitForURL(`**/chat/${project.main.id}?turn=1#turn-1`);
});

test('a filter applies as soon as it is chosen', async () => {
  const page = await visit('/');
  await page.getByLabel('Person').selectOption('Ben');
  await page.waitForURL(/author=Ben/);
  expect(await page.locator('main [data-item]').count()).toBe(2);
});

test('an export shows up by itself, with the folds as they were', async () => {
  const desk = new Desk();
  const { root } = await Viewer.start(desk);
  const page = await visit('/', { root });
  await page.getByRole('heading', { name: 'No chats yet' }).waitFor();
  expect(await audit(page)).toEqual([]);
  const talk = desk.cursor.save(chat('News', [{ user: 'Look' }, { run: 'ls', output: 'a.txt' }]));
  desk.cam('export');
  await page.getByRole('link', { name: 'News' }).first().click();
  await page.click('article summary');
  desk.cursor.carryOn(talk.id, turn('One more thing'));
  desk.cam('export');
  await page.waitForSelector('#turn-2');
  expect(await page.getByText('a.txt').isVisible()).toBe(true);
});

test('a page says that its server has stopped, and stays readable', async () => {
  const own = await Viewer.start(project.desk);
  const page = await visit('/commits', { root: own.root });
  expect(await page.locator('#stopped').isVisible()).toBe(false);
  await own.stop();
  await page.getByRole('alert').getByText('The viewer has stopped').waitFor();
  expect(await page.getByText('Limit the logins').isVisible()).toBe(true);
  expect(await audit(page)).toEqual([]);
  await page.close();
  expect(errors.splice(0).filter((error) => !error.includes('ERR_CONNECTION'))).toEqual([]);
});

test('without script, search, filters, folds and reasons work, and nothing is left loading', async () => {
  const page = await visit('/', { javaScriptEnabled: false });
  expect(await page.locator('.loading').isVisible()).toBe(false);
  await page.getByLabel('Person').selectOption('Ben');
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.waitForURL(/author=Ben/);
  await page.getByRole('searchbox').fill('Safari');
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'Fix the login redirect loop' }).click();
  await page.locator('article summary').first().click();
  await page.waitForSelector('article details[open]');
  await page.locator('aside').getByRole('link', { name: 'login.ts' }).click();
  await page.click('#L4');
  await page.locator('#why').getByText('After logging in on Safari').waitFor();
});
