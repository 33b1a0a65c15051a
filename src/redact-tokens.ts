import type { Secret } from './redact-marker.js';
import { isRandom, PUBLIC_PREFIX } from './redact-shape.js';
import { isStandIn } from './redact-values.js';
import { findAll, toSpan, type Span } from './text.js';

// Each format starts with a fixed prefix, and every repetition is bounded, so matching takes linear time.
// Lengths are generous: a token that was cut short is still worth removing.
const FORMATS: Record<string, RegExp> = {
  anthropic: /sk-ant-[\w-]{20,300}/,
  openrouter: /sk-or-v1-[a-f0-9]{32,100}/,
  openai: /sk-(?:proj|svcacct|admin|None)-[\w-]{20,300}|sk-[A-Za-z0-9]{20,200}/,
  groq: /gsk_[A-Za-z0-9]{30,100}/,
  xai: /xai-[A-Za-z0-9]{40,120}/,
  perplexity: /pplx-[A-Za-z0-9]{32,100}/,
  huggingface: /hf_[A-Za-z0-9]{30,100}/,
  replicate: /r8_[A-Za-z0-9]{30,60}/,
  langsmith: /lsv2_(?:pt|sk)_\w{30,80}/,
  pinecone: /pcsk_\w{40,120}/,
  cursor: /(?:key|crsr)_[a-f0-9]{64}/,
  aws: /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])|ABSK[A-Za-z0-9+/]{100,300}={0,2}/,
  google: /AIza[\w-]{30,60}|AQ\.Ab[\w-]{40,80}|GOCSPX-[\w-]{20,60}|ya29\.[\w.-]{20,4000}|1\/\/0[\w-]{40,200}/,
  // Azure's keys have their mark near the end.
  azure:
    /[\w~.]{3}\dQ~[\w~.-]{31,34}|(?<![\w+/-])[\w+/-]{33,76}(?:JQQJ9|\+A(?:St|CR|Sb|Eh|Rm|Ba|MC)|Az(?:Fu|Ca|Se)|ACDb|AIoT|APIM|AZEG)[\w+/-]{5,31}(?![\w+/-])={0,2}/,
  digitalocean: /do[opr]_v1_[a-f0-9]{40,100}/,
  databricks: /dapi[a-f0-9]{32}/,
  vault: /hv[sbr]\.[\w-]{24,300}/,
  doppler: /dp\.(?:pt|st|sa|ct)\.[\w.-]{40,100}/,
  supabase: /sbp_[a-f0-9]{40}|sb_secret_[\w-]{20,100}/,
  netlify: /nfp_[A-Za-z0-9]{30,60}/,
  flyio: /fo1_[\w-]{40,60}|fm[12][ar]?_[A-Za-z0-9+/]{100,2000}={0,3}/,
  tailscale: /tskey-[a-z]{3,10}-[\w-]{20,100}/,
  grafana: /glsa_\w{32,60}|glc_[A-Za-z0-9+/]{32,400}={0,2}/,
  sentry: /sntry[su]_[\w+/=]{40,400}/,
  github: /gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{22,255}/,
  gitlab: /(?:gl(?:pat|dt|rt|ptt|cbt|oas|ft|agent|imt|soat|ffct)-|GR1348941)[\w-]{20,200}(?:\.\w{2}\.\w{9})?/,
  atlassian: /AT(?:ATT3|CTT3|BB)[\w=-]{28,300}/,
  npm: /npm_[A-Za-z0-9]{36,100}/,
  pypi: /pypi-Ag[\w-]{40,1000}/,
  rubygems: /rubygems_[a-f0-9]{48}/,
  nuget: /oy2[a-z0-9]{43}/,
  docker: /dckr_(?:pat|oat)_[\w-]{20,60}/,
  stripe: /[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,250}|whsec_[A-Za-z0-9+/]{24,100}={0,2}/,
  square: /sq0(?:atp|csp)-[\w-]{22,60}|EAAA[\w-]{60}(?![\w+/=-])/,
  braintree: /access_token\$(?:production|sandbox)\$[a-z0-9]{16}\$[a-f0-9]{32}/,
  shopify: /shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}/,
  slack:
    /(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{10,250}|hooks\.slack\.com\/(?:services|workflows|triggers)\/[\w/]{20,200}/,
  discord:
    /discord(?:app)?\.com\/api\/webhooks\/\d{10,25}\/[\w-]{30,100}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}/,
  telegram: /(?:bot)?\d{8,10}:AA[\w-]{30,40}/,
  twilio: /SK[a-f0-9]{32}(?![A-Za-z0-9])/,
  sendgrid: /SG\.[\w-]{16,32}\.[\w-]{16,64}/,
  mailgun: /key-[a-f0-9]{32}(?![A-Za-z0-9])/,
  linear: /lin_api_[A-Za-z0-9]{40}/,
  notion: /ntn_[A-Za-z0-9]{40,60}|secret_[A-Za-z0-9]{43}/,
  figma: /figd_[\w-]{30,60}/,
  postman: /PMAK-[a-f0-9]{24}-[a-f0-9]{34}/,
  brevo: /x(?:key|smtp)sib-[a-f0-9]{64}-[A-Za-z0-9]{16}/,
  planetscale: /pscale_(?:tkn|pw|oauth)_[\w=.-]{32,64}/,
  pulumi: /pul-[a-f0-9]{40}/,
  heroku: /HRKU-[\w-]{36,80}/,
  circleci: /CCI(?:PAT|PRJ)_\w{20,30}_[a-f0-9]{40}/,
  terraform: /[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,90}/,
  airtable: /pat[A-Za-z0-9]{14}\.[a-f0-9]{64}/,
  alibaba: /LTAI[A-Za-z0-9]{12,20}/,
  tencent: /AKID[A-Za-z0-9]{32}/,
  yandex:
    /AQVN[\w-]{35,38}|YC[\w-]{38}(?![\w-])|t1\.[\w-]{20,400}={0,2}\.[\w-]{86}={0,2}|y[0-3]_[\w-]{50,70}/,
  adobe: /p8e-[\w-]{32}/,
  asana: /[12]\/\d{13,16}(?:\/\d{13,16})?:[a-f0-9]{32}/,
  buildkite: /bk(?:ua|ar|ct|pt)_[a-z0-9]{40,80}/,
  clojars: /CLOJARS_[a-z0-9]{60}/,
  contentful: /CFPAT-[\w-]{40,50}/,
  crates: /cio[A-Za-z0-9]{32}(?![A-Za-z0-9])/,
  dropbox: /sl\.(?:u\.)?[\w-]{130,1500}/,
  duffel: /duffel_(?:test|live)_[\w=-]{43}/,
  dynatrace: /dt0[a-z]\d\d\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{64}/,
  easypost: /EZ[AT]K[A-Za-z0-9]{54}/,
  facebook: /EAA[A-Za-z0-9]{90,400}/,
  flutterwave: /FLWSECK(?:_TEST)?-[a-fA-F0-9]{32}-X/,
  frameio: /fio-u-[\w=-]{64}/,
  hubspot: /pat-(?:na|eu)\d-[a-f0-9-]{36}/,
  jfrog: /AKCp[A-Za-z0-9]{60,80}|cmVmdGtu[A-Za-z0-9]{50,60}/,
  launchdarkly: /(?:api|sdk)-[a-f0-9]{8}-[a-f0-9]{4}-4[a-f0-9-]{21}/,
  mailchimp: /[a-f0-9]{32}-us\d{1,2}(?![\w-])/,
  mapbox: /sk\.eyJ[\w-]{20,400}\.[\w-]{20,30}/,
  newrelic: /NR(?:AK|AA|II|IQ|RA)-[\w-]{27,42}/,
  nvidia: /nvapi-[\w-]{60,80}/,
  onepassword: /ops_eyJ[\w+/-]{200,2000}={0,3}/,
  openshift: /sha256~[\w-]{43}/,
  prefect: /pn[ub]_[A-Za-z0-9]{36}/,
  readme: /rdme_[a-z0-9]{70}/,
  resend: /re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}(?!\w)/,
  shippo: /shippo_(?:live|test)_[a-fA-F0-9]{40}/,
  sonar: /sq[uap]_[a-f0-9]{40}/,
  sourcegraph: /sgp_(?:[a-f0-9]{16}_|local_)?[a-f0-9]{40}/,
  typeform: /tfp_[\w.=-]{40,70}/,
  cloudflare: /v1\.0-[a-f0-9]{24}-[a-f0-9]{146}/,
  datastax: /AstraCS:[A-Za-z0-9]{24}:[a-f0-9]{64}/,
  defined: /dnkey-[A-Za-z0-9]{26}-[A-Za-z0-9]{52}/,
  devcycle: /dvc_(?:server|mobile)_[a-f0-9-]{36}(?:_[a-f0-9]{7,8})?/,
  clickup: /pk_\d{6,10}_[A-Z0-9]{32}/,
  intra42: /s-s4t2(?:ud|af)-[a-f0-9]{64}/,
  lichess: /li[po]_[A-Za-z0-9]{20,32}(?!\w)/,
  mailersend: /mlsn\.[a-f0-9]{64}/,
  octopus: /API-(?=[A-Z]{0,25}\d)[A-Z0-9]{26,40}(?!\w)/,
  persona: /persona_(?:production|sandbox)_[a-f0-9-]{36}/,
  telnyx: /KEY[A-Z0-9]{32}_[A-Za-z0-9]{22}/,
  trigger: /tr_(?:dev|stg|prod|pat)_[A-Za-z0-9]{20,40}/,
  wakatime: /waka_[a-f0-9-]{36}/,
  zuplo: /zpka_[a-f0-9]{32}_[a-f0-9]{8}/,
  age: /AGE-SECRET-KEY-1[A-Z0-9]{58}/,
  jwt: /(?<![\w]-)eyJ[\w-]{8,2000}\.ey[\w-]{8,20000}\.[\w-]{0,2000}/,
};

export const TOKEN_KINDS = [...Object.keys(FORMATS), 'token'];
/** A token starts a word, or follows an escape such as `\n` or `%20`. */
const WORD_START = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-F]{2}|\[\d{1,3}m))`;
const ANY_TOKEN = new RegExp(
  `${WORD_START}(?:${Object.values(FORMATS)
    .map(({ source }) => `(${source})`)
    .join('|')})`,
  'g',
);
const SHORTEST_TOKEN = 16;
const IN_TOKEN = new Uint8Array(0x10000);
for (let code = 0; code < 128; code++) {
  IN_TOKEN[code] = Number(/[\w+/.:~$=-]/.test(String.fromCharCode(code)));
}
/** Enough to see an escape in front of a word. */
const CONTEXT = 5;

const KEY_START = /-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----/g;
/** What may lie between the two fences: base64, headers, and the marks of a diff, quote or string. */
const KEY_BODY = /(?:[^-]|-(?!----(?:BEGIN|END) )){0,20000}-----END [A-Z0-9 ]{0,40}-----/y;
const UNFINISHED_KEY_BODY = /(?:(?:\\[nr]|[\s>"',-]){1,20}[A-Za-z0-9+/=]{16,4000}){1,400}/y;
const KEY_END = /-----END [A-Z0-9 ]{0,40}PRIVATE KEY-----/g;
/** `-----BEGIN` in base64, as Kubernetes keeps keys and certificates. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z0-9+/]{40,20000}={0,2}/g;

/** Words long enough to hold a token. Looking from a word's far end lets this skip most characters. */
export function longWords(text: string): Span[] {
  const words: Span[] = [];
  for (let start = 0; start + SHORTEST_TOKEN <= text.length;) {
    let end = start + SHORTEST_TOKEN - 1;
    while (end >= start && IN_TOKEN[text.charCodeAt(end)] === 1) end--;
    if (end < start) {
      for (end = start + SHORTEST_TOKEN; end < text.length && IN_TOKEN[text.charCodeAt(end)] === 1;) end++;
      words.push({ start, end });
    }
    start = end + 1;
  }
  return words;
}

export function findKnownTokens(text: string, { start, end }: Span): Secret[] {
  const from = Math.max(0, start - CONTEXT);
  return findAll(ANY_TOKEN, text.slice(from, end))
    .filter(([token]) => !isStandIn(token))
    .map((match) => ({
      start: from + match.index,
      end: from + match.index + match[0].length,
      kind: TOKEN_KINDS[match.slice(1).findIndex(Boolean)]!,
    }));
}

/** The shape that new providers choose: a short prefix, then a long random tail. */
const PREFIXED =
  /(?<![\w+/.~-])([A-Za-z][A-Za-z\d]{1,11}(?:[_-][A-Za-z\d]{1,10}){0,2}?[_-])([A-Za-z\d+/]{40,400}={1,2}|[\w-]{28,400})(?![\w-]|\.[a-z]{2,5}\b|[+/(])/g;

export function findPrefixedTokens(text: string, { start: first, end }: Span): Secret[] {
  // The letter of an escape such as `\n` is no part of it.
  const start = text[first - 1] === '\\' ? first + 1 : first;
  if (end - start < 31) return [];
  return findAll(PREFIXED, text.slice(start, end)).flatMap(
    ({ 0: whole, 1: prefix = '', 2: rest = '', index }) => {
      const tail = rest.replace(/^(?:[a-z\d]{1,10}[_-]){1,2}(?=.{28})/i, '');
      // `release-<commit>` is a name, where `acme_<hex>` is a key.
      const isHash =
        /^(?:[\da-f]{32}|[\da-f]{40}|[\da-f]{64})$/.test(tail) &&
        !/_$|key|token|secret|pat|api|sk/i.test(prefix);
      const isToken = !isHash && !PUBLIC_PREFIX.test(whole) && /\d/.test(tail) && isRandom(tail);
      return isToken ? { start: start + index, end: start + index + whole.length, kind: 'token' } : [];
    },
  );
}

export function findPrivateKeys(text: string): Secret[] {
  const encoded = text.includes('LS0tLS1CRUdJTi') ? findAll(ENCODED_PEM, text) : [];
  const spans = [
    ...(text.includes('PRIVATE KEY') ? [...findKeysByStart(text), ...findKeysByEnd(text)] : []),
    ...encoded.filter(([value]) => atob(value.slice(0, 52)).includes('PRIVATE KEY')).map(toSpan),
  ];
  return spans.map((span) => ({ ...span, kind: 'private-key' }));
}

/** What `tail` shows of a key: lines of base64, and the closing fence. */
function findKeysByEnd(text: string): Span[] {
  return findAll(KEY_END, text).flatMap((match) => {
    let start = match.index;
    while (start > 0 && /[\w+/=\r\n]/.test(text[start - 1]!)) start--;
    const first = text.slice(start, match.index).search(/^[A-Za-z0-9+/]{40}/m);
    return first < 0 ? [] : { start: start + first, end: toSpan(match).end };
  });
}

function findKeysByStart(text: string): Span[] {
  return findAll(KEY_START, text).flatMap((match) => {
    const { start, end } = toSpan(match);
    KEY_BODY.lastIndex = UNFINISHED_KEY_BODY.lastIndex = end;
    const body = (KEY_BODY.exec(text) ?? UNFINISHED_KEY_BODY.exec(text))?.[0] ?? '';
    // Code that only names the fences has no key material between them.
    return /[A-Za-z0-9+/]{16}/.test(body) ? [{ start, end: end + body.length }] : [];
  });
}
