import type { Event, FileEdit, Message, Step, ToolCall } from './chat.js';
import { formatEdits } from './chat-edits.js';
import { listSteps, stepAt } from './chat-events.js';
import { describeNotice, describePrompt, findCanned } from './chat-gist.js';
import { withSlashes } from './path-rules.js';
import { isCard, readCardOutcome, renderCard, renderTodos } from './render-cards.js';
import {
  chooseTellingSteps,
  formatArguments,
  summariseStep,
  takeDiffExcerpt,
  takeExcerpt,
  type Excerpt,
} from './render-step.js';
import { isOutsideProject } from './review-code.js';
import { clip, oneLine } from './text.js';
import { Diff } from './view-code.js';
import { To, toFile, useWords, type Html } from './view-layout.js';
import { Prose, Typed } from './view-prose.js';

// One turn of a chat: the prompt, what was said as prose, and the work between folded.

const OUTPUT_LINES = 60;
const DIFF_LINES = 400;

export interface TurnContext {
  /** The chat that a call started, ready to stand in its place. */
  findSubagent: (call: ToolCall) => Html | undefined;
}

function Clipped({
  excerpt: { head, skipped, tail },
  show,
}: {
  excerpt: Excerpt;
  show: (text: string) => Html;
}): Html {
  return (
    <>
      {head.trim() && show(head)}
      {skipped > 0 && (
        <>
          <p class="quiet">{useWords().page.clipped(skipped).replaceAll('`', '')}</p>
          {show(tail)}
        </>
      )}
    </>
  );
}

function ToolOutput({ text }: { text: string }): Html {
  return <Clipped excerpt={takeExcerpt(text.trimEnd(), OUTPUT_LINES)} show={(part) => <pre>{part}</pre>} />;
}

function EditDiff({ edit }: { edit: FileEdit }): Html {
  const isInProject = edit.action !== 'delete' && !isOutsideProject(edit.path);
  return (
    <div class="file">
      <p class="name">{isInProject ? <To to={toFile(withSlashes(edit.path))}>{edit.path}</To> : edit.path}</p>
      <Clipped
        excerpt={takeDiffExcerpt(formatEdits([edit]).trimEnd(), DIFF_LINES)}
        show={(part) => <Diff lines={part.split('\n')} path={edit.path} />}
      />
    </div>
  );
}

function StepLine({ step, length }: { step: Step; length: number }): Html {
  const { verb, subject, isCode, outcome } = summariseStep(step, useWords().page);
  // Agents start most commands by going to the project's folder.
  const text = oneLine(subject.replace(/^cd \. && /, ''), length);
  return (
    <span class={step.result?.status === 'failed' ? 'failed' : undefined}>
      {verb} {text && (isCode ? <code>{text}</code> : <b>{text}</b>)}
      {outcome}
    </span>
  );
}

function listDetails({ call, result }: Step): Html[] {
  const input =
    call.tool === 'shell'
      ? oneLine(call.subject, 100) === call.subject.trim()
        ? ''
        : call.subject
      : call.edits || call.todos
        ? ''
        : formatArguments(call);
  const output = call.tool !== 'read' || result?.status === 'failed' ? result?.output : '';
  return [
    ...(call.edits ?? []).map((edit) => <EditDiff edit={edit} />),
    ...(call.todos ? [<Prose text={renderTodos(call.todos.items)} />] : []),
    ...[input, output].flatMap((text) => (text?.trim() ? <ToolOutput text={text} /> : [])),
  ];
}

/** Thinking and tool calls, as one line that opens to a line for each. */
function FoldedWork({ events }: { events: Event[] }): Html {
  const { page } = useWords();
  const steps = listSteps(events);
  const rows = events.flatMap((event, index) => {
    if (event.type === 'thinking') {
      return (
        <details>
          <summary>{page.thought}</summary>
          <Prose text={event.text} />
        </details>
      );
    }
    const step = stepAt(events, index);
    if (!step) {
      return event.type === 'tool_result' && events[index - 1]?.type !== 'tool_call' ? (
        <ToolOutput text={event.output} />
      ) : (
        []
      );
    }
    const [line, details] = [<StepLine step={step} length={100} />, listDetails(step)];
    return details.length > 0 ? (
      <details>
        <summary>{line}</summary>
        {details}
      </details>
    ) : (
      <p>{line}</p>
    );
  });
  if (rows.length < 2) return <div class="work">{rows}</div>;
  const chosen = chooseTellingSteps(steps, 2);
  return (
    <div class="work">
      <details>
        <summary>
          {chosen.map((step, index) => (
            <>
              {index > 0 && ' · '}
              <StepLine step={step} length={40} />
            </>
          ))}
          {steps.length > chosen.length && ` · ${page.more(steps.length - chosen.length)}`}
          {steps.length === 0 && page.thought}
        </summary>
        <div class="steps">{rows}</div>
      </details>
    </div>
  );
}

function Said({ message }: { message: Message }): Html {
  const { page } = useWords();
  const { role, text, wrappers = [], attachments } = message;
  if (role === 'assistant') return <Prose text={text} />;
  if (role === 'user') {
    const canned = findCanned(text);
    return (
      <div class="prompt">
        {canned ? (
          <details>
            <summary>
              {describePrompt(message, 100)} <i>{page.canned}</i>
            </summary>
            <Typed text={text} />
          </details>
        ) : (
          <Typed text={text} />
        )}
        {attachments && (
          <p class="quiet">
            {page.attached}: {attachments.join(', ')}
          </p>
        )}
        {wrappers.map((wrapper) => (
          <details>
            <summary>
              {page.context}: {wrapper.tag}
            </summary>
            <ToolOutput text={wrapper.text} />
          </details>
        ))}
      </div>
    );
  }
  if (role !== 'cursor') {
    return (
      <p class="banner">
        {page.notices[role]}: {clip(text, 2000)}
      </p>
    );
  }
  return (
    <div class="work">
      <details>
        <summary>
          {page.notices.cursor}: {describeNotice(message, 70)}
        </summary>
        <ToolOutput text={[...wrappers, message].map((part) => part.text).join('\n\n')} />
      </details>
    </div>
  );
}

export function TurnBody({ events, findSubagent }: { events: Event[] } & TurnContext): Html {
  const { page } = useWords();
  const blocks: Html[] = [];
  let work: Event[] = [];
  const say = (...said: Html[]): void => {
    blocks.push(...(work.length > 0 ? [<FoldedWork events={work} />] : []), ...said);
    work = [];
  };
  for (const [index, event] of events.entries()) {
    const step = stepAt(events, event.type === 'tool_result' ? index - 1 : index);
    const subagent = event.type === 'tool_call' && event.tool === 'task' && findSubagent(event);
    if (event.type === 'message') say(<Said message={event} />);
    else if (subagent) say(subagent);
    else if (!step || !isCard(step.call)) work.push(event);
    else if (event.type === 'tool_call') {
      say(
        <div class="card">
          <Prose text={renderCard(event, page).join('\n\n')} />
          <ToolOutput text={readCardOutcome(step)} />
        </div>,
      );
    }
  }
  say();
  return <>{blocks}</>;
}
