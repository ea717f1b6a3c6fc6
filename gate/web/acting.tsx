import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ActionResult } from "../operations/approve.ts";
import type { ChangeResult } from "../operations/change.ts";
import { asApiError, send } from "./api.ts";
import { type Agent, mayRelease, useFleet } from "./fleet.ts";
import { at } from "./links.ts";
import { Notice, type Tone } from "./parts/states.tsx";

/** A change that a person has asked for, and has yet to confirm. */
export interface Intent {
  /** As it was when they asked. Its generation is the one that is sent, however long they take. */
  agent: Agent;
  verb: "promote" | "rollback" | "approve" | "reject";
  body: object;
  label: string;
  title: string;
  detail: ComponentChildren;
  /** The versions that may be chosen as `to`. */
  restorable?: string[];
}

interface Answer {
  tone: Tone;
  title: string;
  message: string;
  next?: string;
}

const Ask = createContext<(intent: Intent) => void>(() => {});

/** Holds the dialog above the pages, so that it outlives the button that opened it. */
export function Acting({ onDone, children }: { onDone(): void; children: ComponentChildren }): VNode {
  const [asked, setAsked] = useState<{ intent: Intent }>();
  // A browser tells of a dialog's closing in a later task, by when the next one may have been asked for.
  const forget = (): void => setAsked((latest) => (latest === asked ? undefined : latest));
  return (
    <Ask.Provider value={(intent) => setAsked({ intent })}>
      {children}
      {asked && <Confirmation key={asked} intent={asked.intent} onDone={onDone} onClose={forget} />}
    </Ask.Provider>
  );
}

export function ActButton({ primary, ...intent }: Intent & { primary?: boolean }): VNode {
  const ask = useContext(Ask);
  const look = isDestructive(intent) ? "danger" : primary ? "primary" : "";
  const hint = mayRelease(intent.agent) ? undefined : "This needs a token with the role release.";
  return (
    <button type="button" class={look} disabled={hint !== undefined} title={hint} onClick={() => ask(intent)}>
      {intent.label}
    </button>
  );
}

function isDestructive({ verb }: Intent): boolean {
  return verb === "rollback" || verb === "reject";
}

function Confirmation({ intent, onDone, onClose }: { intent: Intent; onDone(): void; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [answer, setAnswer] = useState<Answer | "pending">();
  const isAnswered = typeof answer === "object";
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useLayoutEffect(
    () => dialog.current?.querySelector<HTMLElement>(isAnswered ? "button" : "textarea")?.focus(),
    [isAnswered],
  );
  const submit = async (fields: object): Promise<void> => {
    setAnswer("pending");
    setAnswer(await carryOut(intent, fields));
    onDone();
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby="dialog-title"
      onClose={onClose}
      onCancel={(event) => answer === "pending" && event.preventDefault()}
    >
      <h2 id="dialog-title">{intent.title}</h2>
      {isAnswered ? (
        <Outcome answer={answer} close={close} />
      ) : (
        <Form intent={intent} isPending={answer === "pending"} submit={submit} close={close} />
      )}
    </dialog>
  );
}

interface FormProps {
  intent: Intent;
  isPending: boolean;
  submit(fields: object): void;
  close(): void;
}

function Form({ intent, isPending, submit, close }: FormProps): VNode {
  const { agent, verb, restorable } = intent;
  const [reason, setReason] = useState("");
  const [to, setTo] = useState(restorable?.[0]);
  const now = useFleet().find((one) => one.agent === agent.agent)?.generation;
  const needsReason = verb === "promote" || verb === "rollback";
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        submit({ to, reason: reason.trim() || undefined });
      }}
    >
      <div class="stack tight">{intent.detail}</div>
      {now !== agent.generation && !isPending && (
        <Notice tone="warn" title={`${agent.agent} has changed since you opened this.`} alert>
          Cancel, and look at it again.
        </Notice>
      )}
      {restorable && (
        <label>
          Restore
          <select value={to} onChange={({ currentTarget }) => setTo(currentTarget.value)}>
            {restorable.map((version) => (
              <option key={version}>{version}</option>
            ))}
          </select>
        </label>
      )}
      <label>
        {needsReason ? "Reason" : "Reason (optional)"}
        <textarea rows={3} maxLength={2000} onInput={({ currentTarget }) => setReason(currentTarget.value)} />
      </label>
      <p class="muted small">
        Recorded under the name {agent.caller.name}. You are looking at generation {agent.generation}.
      </p>
      <div class="buttons end">
        <button type="button" disabled={isPending} onClick={close}>
          Cancel
        </button>
        <button
          type="submit"
          class={isDestructive(intent) ? "danger solid" : "primary"}
          disabled={isPending || (needsReason && !reason.trim())}
        >
          {isPending ? "Working…" : intent.label}
        </button>
      </div>
    </form>
  );
}

function Outcome({ answer, close }: { answer: Answer; close(): void }): VNode {
  return (
    <div class="stack">
      <Notice tone={answer.tone} title={answer.title} alert>
        {answer.message}
      </Notice>
      {answer.next && (
        <p class="muted">
          Next: <code>{answer.next}</code>
        </p>
      )}
      <div class="buttons end">
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
    </div>
  );
}

async function carryOut({ agent, verb, body }: Intent, fields: object): Promise<Answer> {
  const { generation } = agent;
  try {
    return answerTo(await send(at(agent, [verb]), { ...body, ...fields, generation }), generation);
  } catch (thrown) {
    const { status, message } = asApiError(thrown);
    if (status >= 400 && status < 500) return { tone: "bad", title: "Refused.", message };
    return { tone: "warn", title: "It is not known whether this took effect.", message, next: "gate status" };
  }
}

function answerTo(result: ChangeResult | ActionResult, seenGeneration: number): Answer {
  const { message, next } = result;
  if ("run" in result) {
    const { error, action } = result.run;
    if (error && result.outcome === "approved")
      return { tone: "bad", title: "The run then failed.", message: `${message} ${error.message}`, next };
    return { tone: "good", title: "Done.", message: action ? `${message} Now ${action.tool} is held.` : message };
  }
  if (result.code === "conflict") {
    const moved = `You saw generation ${seenGeneration}, and it is now at ${result.generation}.`;
    const advice = "Nothing was changed. Look at it again, then decide.";
    return { tone: "bad", title: "Refused: this page was out of date.", message: `${message} ${moved} ${advice}` };
  }
  if (result.outcome === "refused") return { tone: "bad", title: "Refused.", message, next };
  if (result.outcome === "waiting") return { tone: "warn", title: "Not yet.", message };
  return { tone: "good", title: "Done.", message };
}
