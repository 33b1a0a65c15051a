import { join } from 'node:path';
import { chat, turn } from './chats.js';

// A model wrote these chats and questions. Each question asks about one chat, mostly in other words than its own.
// The chats share a subject, a shop, so that most words of a question are in several of them.

const topic = (title, file, said, questions) => ({ title, file, said, questions });

// prettier-ignore
const TOPICS = [
  topic('Checkout bug', 'src/payments/webhook.ts', [
    'Some customers were charged twice for one order yesterday. Look at the Stripe logs.',
    'Stripe redelivers a webhook when we answer late, and the handler captured the payment again. I now store each event id under a unique constraint, so a repeat is ignored.',
    'Also rename the Pay button to Place order', 'Renamed it in the checkout form and its test.',
  ], ['how did we stop double charging people?', 'why do we keep the ids of stripe events', 'when did the button label on checkout change?']),
  topic('Monorepo cleanup', 'package.json', [
    'Do we still need pnpm workspaces? There is only one app left.',
    'No. The shared package has a single consumer, and hoisting breaks the Docker build. I moved it into src/lib and removed the workspace file.',
  ], ['why did we drop the workspace?', 'where did the shared package go']),
  topic('Slow orders page', 'db/migrations/014_orders_index.sql', [
    'The admin order list takes nine seconds to load.',
    'Each row fetched its customer separately, an N+1. I joined them and added a composite index on shop_id and created_at. It now loads in 120 ms.',
    'And page 500 is still bad', 'OFFSET scans every skipped row. I switched to keyset pagination with a cursor.',
  ], ['what made listing orders in the admin faster?', 'why do we paginate with cursors instead of offsets']),
  topic('Session handling', 'src/auth/refreshToken.ts', [
    'Users with several tabs get logged out at random.',
    'Two tabs refresh at once, and rotation treats the second as token theft. I allow the previous refresh token for ten seconds.',
  ], ['why is there a grace period for old tokens?', 'people being signed out when they have multiple tabs open']),
  topic('Product photos', 'src/media/resizeImage.ts', [
    'Pictures uploaded from an iPhone appear sideways.',
    'The resizer stripped EXIF before applying the orientation. sharp now rotates first. HEIC is converted to WebP.',
  ], ['what was the fix for rotated images?', 'do we support heic uploads']),
  topic('CI is red', '.github/workflows/test.yml', [
    'The cart test fails about one run in five, only on GitHub.',
    'Parallel workers shared one Postgres schema and truncated each other’s tables. Each worker now gets its own schema.',
    'Can the pipeline be quicker too?', 'Caching the Playwright browsers saves three minutes.',
  ], ['what caused the flaky cart tests?', 'why does every test worker have a separate database schema', 'how did we speed up CI']),
  topic('Totals off by a cent', 'src/money.ts', [
    'An invoice shows 59.99 but the lines add up to 60.00.',
    'Prices were floats, and VAT was rounded on each line. Amounts are now integers in minor units, and tax is rounded once for the invoice.',
  ], ['why do we store money as integers?', 'what did we decide about rounding tax']),
  topic('Emails', 'src/mail/send.ts', [
    'Order confirmations land in spam at Gmail.',
    'The domain had no DKIM record, and we sent from a shared SendGrid address. I moved us to Postmark and listed the DNS records to add.',
  ], ['why did we switch mail provider?', 'receipts going to the junk folder in gmail']),
  topic('Background work', 'src/jobs/queue.ts', [
    'Should we use Redis or Kafka for jobs?',
    'Neither. At a few hundred jobs an hour, a Postgres table with SKIP LOCKED is enough, and a job commits with its order.',
    'What happens when one throws?', 'It is retried with exponential backoff five times, then parked in a dead letter table.',
  ], ['why is the queue not on redis?', 'how many times do failed jobs retry']),
  topic('Overselling', 'src/inventory/reserve.ts', [
    'During the sale we sold twelve of an item that we had ten of.',
    'Reading the stock and writing it were separate statements. One conditional UPDATE now reserves it, and a reservation expires after fifteen minutes.',
  ], ['race condition that let inventory go negative', 'how long is stock held for a buyer?']),
  topic('Dark theme', 'src/ui/ThemeScript.tsx', [
    'With dark mode on, the page is white for a moment on every load.',
    'The preference was read after hydration. A small inline script in the head now sets the class before the first paint.',
  ], ['why is there an inline script in the html head?', 'white flash when opening the site at night']),
  topic('Reports', 'src/reports/daily.ts', [
    'The Sydney shop says Monday’s sales include Sunday evening.',
    'Days were cut at midnight UTC. The report now groups by the shop’s own time zone, including daylight saving.',
    'The CSV is garbage in Excel for names with accents', 'Excel needs a byte order mark to read UTF-8, so I added one.',
  ], ['timezone problem in daily revenue', 'why do exported spreadsheets start with a BOM, the byte order mark?']),
  topic('Bots', 'src/auth/rateLimit.ts', [
    'Someone is trying thousands of passwords against the login form.',
    'I added a sliding window in Redis: five attempts a minute for each account and address. I avoided a lockout, which would let anyone block a victim.',
  ], ['how do we protect against brute force?', 'why do we not lock accounts after wrong passwords']),
  topic('Container keeps dying', 'src/catalog/importFeed.ts', [
    'The pod is OOMKilled every night at three.',
    'The supplier feed, 2 GB of XML, was read into memory whole. It is now parsed as a stream, in batches of 500 products.',
  ], ['what was running out of memory nightly?', 'why is the product import streamed']),
  topic('Deleting accounts', 'src/users/erase.ts', [
    'A customer asks us to erase her data under GDPR. Can I just delete the row?',
    'No, invoices must be kept for ten years. The user is anonymised instead: name, email and addresses are overwritten.',
  ], ['why are users not really removed from the database?', 'how long do we retain invoices']),
  topic('Finding products', 'src/catalog/search.ts', [
    'Searching for "addidas" returns nothing. Do we need Elasticsearch?',
    'pg_trgm handles misspellings well at 40,000 products, with nothing more to host. I added a trigram index.',
  ], ['how does product search tolerate typos?', 'did we ever consider elasticsearch']),
  topic('Tenant isolation', 'db/migrations/021_rls.sql', [
    'I am worried that one shop could read another shop’s orders if we forget a WHERE.',
    'I enabled row level security on every table with a shop_id. The id is set with SET LOCAL, because PgBouncer reuses connections.',
  ], ['what keeps merchants from seeing each other’s data?', 'why SET LOCAL rather than SET']),
  topic('Release errors', 'deploy/app.yaml', [
    'We get a burst of 502s at every deploy.',
    'The server exited on SIGTERM while the load balancer still sent it traffic. It now fails its readiness probe, waits ten seconds and drains.',
  ], ['why does shutdown sleep before exiting?', 'bad gateway during deployments']),
  topic('Доставка', 'src/shipping/quote.ts', [
    'Расчёт стоимости доставки зависает, когда СДЭК не отвечает.',
    'Добавил таймаут в две секунды. Если служба недоступна, показываем последний сохранённый тариф.',
  ], ['что происходит при недоступности службы доставки?', 'зачем мы сохраняем тарифы']),
  topic('Промокоды', 'src/cart/coupon.ts', [
    'Покупатели применяют несколько промокодов сразу и получают товар бесплатно.',
    'Теперь скидки не суммируются: действует только самая большая. На доставку скидка не распространяется.',
  ], ['почему нельзя применить два промокода?', 'как решили считать скидку']),
  topic('微信支付', 'src/payments/wechat.ts', [
    '微信支付的回调签名验证总是失败。', '中间件先解析了请求体，导致签名不一致。现在使用原始请求体验证签名。',
  ], ['为什么要保留原始请求体？']),
  topic('住所フォーム', 'src/ui/AddressForm.tsx', [
    '全角の郵便番号を入力するとエラーになります。', '検証の前に半角へ変換するようにしました。',
  ], ['郵便番号を変換する理由は？']),
];

const CHORES = [
  ['Run the tests and fix what fails', 'Two tests had an old snapshot. All pass now.'],
  ['Fix the lint errors', 'I removed the unused imports, and the build is clean.'],
  ['Commit this', 'Committed. The database and the config did not change.'],
];

/** Saves the chats and exports them. Gives how many questions had the right chat first, and among the first three. */
export function measureQuestions(desk) {
  const listing = TOPICS.map(({ file }) => file).join('\n');
  const asked = TOPICS.flatMap(({ title, file, said: [prompt, reply, ...more], questions }, index) => {
    // As in real work, an agent comes across the words of other chats in what it reads.
    const neighbour = TOPICS[(index + 5) % TOPICS.length];
    const saved = chat(title, [
      { user: prompt },
      { run: 'git ls-files', output: listing },
      { run: 'git log -3', output: neighbour.said.join('\n') },
      { edit: join(desk.project, file), before: 'old\n', after: 'new\n' },
      { reply },
      ...turn(...CHORES[index % CHORES.length]),
      ...(more.length > 0 ? turn(...more) : []),
    ]);
    desk.cursor.save(saved);
    return questions.map((question) => ({ question, id: saved.id }));
  });
  desk.cam('export');
  const places = asked.map(({ question, id }) =>
    desk.json('search', question, '--limit', '3').findIndex((hit) => hit.id === id),
  );
  return {
    first: places.filter((place) => place === 0).length,
    topThree: places.filter((place) => place >= 0).length,
    count: places.length,
  };
}
