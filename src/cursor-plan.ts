import type { Event, Plan } from './chat.js';
import { isTyped, listSteps } from './chat-events.js';
import { parseRow, type Row, type StoredChat } from './cursor-row.js';
import { identifyTool, readTodoList } from './cursor-tools.js';
import { readText, realPath, statFile } from './files.js';
import { asNumber, asObject, asString, listLeaves, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import { toLocation } from './path-rules.js';
import { squeeze } from './text.js';
import { parseYaml } from './yaml.js';

// What a person changes in a plan before building it is only in the plan's file.

const PLAN_URI = /\bfile:\/\/[^\n"]{1,1000}?\.plan\.md/;
/** A chat may name any file, and only Cursor's plans are read. */
const PLAN_FILE = /[\\/]plans[\\/][^\\/]+\.plan\.md$/;
const FRONT_MATTER = /^---\n([^]*?)\n---(?:\n|$)/;
const ASKS_TO_BUILD = /^\s*(?:build|implement|execute)\b.{0,40}\bplan\b/im;

function findPlanFile({ record }: Row): string | undefined {
  const { name, tool, result, additionalData } = asObject(record.toolFormerData) ?? {};
  if (identifyTool(asString(name) ?? '', asNumber(tool)) !== 'plan') return undefined;
  const uri = PLAN_URI.exec(listLeaves([result ?? null, additionalData ?? null]).join('\n'))?.[0];
  return uri && toLocation(uri);
}

function startsBuilding(event: Event): boolean {
  if (event.type === 'tool_call') return event.edits?.some(({ path }) => !PLAN_FILE.test(path)) ?? false;
  return isTyped(event) && ASKS_TO_BUILD.test(event.text.slice(0, 500));
}

/** The parts of the file that differ from the call, under the call's own names. A to-do's status is no change. */
function findChanges(plan: Plan, file: string): JsonObject {
  const text = file.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  const [whole = '', frontMatter = ''] = FRONT_MATTER.exec(text) ?? [];
  const ifChanged = (now: string | undefined, before: string): string | undefined =>
    now && squeeze(now) !== squeeze(before) ? now : undefined;
  const parsed = parseYaml(frontMatter);
  // Cursor has written front matter that is no YAML. The call's overview and to-dos then stand.
  const fields = 'value' in parsed ? asObject(parsed.value) : undefined;
  const todos = readTodoList(fields?.todos).map(({ content }) => content);
  const areTodosChanged = ifChanged(todos.join(), plan.todos.map(({ content }) => content).join());
  return {
    plan: ifChanged(text.slice(whole.length).trim(), plan.text),
    overview: ifChanged(asString(fields?.overview), plan.overview),
    todos: areTodosChanged && todos.map((content) => ({ content })),
  };
}

/** Gives each plan that has been built a `builtPlan`, which is empty if its file says what the call does. */
export function withBuiltPlans(chat: StoredChat): StoredChat {
  const files = chat.rows.map(findPlanFile);
  const readEvents = (row: Row): Event[] => parseRow(row, chat.store).events;
  const rows = chat.rows.map((row, index) => {
    const path = files[index];
    const data = asObject(row.record.toolFormerData);
    // A later plan may have replaced this one in the file. An imported row has what its own machine saw.
    if (!path || files.includes(path, index + 1) || data?.builtPlan) return row;
    if (!PLAN_FILE.test(path) || !statFile(path)?.isFile() || !PLAN_FILE.test(realPath(path))) return row;
    if (!chat.rows.slice(index + 1).some((later) => readEvents(later).some(startsBuilding))) return row;
    const plan = listSteps(readEvents(row))[0]?.call.plan;
    const builtPlan = plan && findChanges(plan, readText(path, LIMITS.config) ?? '');
    return { ...row, record: { ...row.record, toolFormerData: { ...data, builtPlan } } };
  });
  return { ...chat, rows };
}
