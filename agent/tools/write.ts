import { Fault, isOutage } from "../../models/model.ts";
import { shortHash } from "../../registry/digest.ts";
import { GateError, messageOf } from "../../registry/errors.ts";
import type { Run } from "../run.ts";
import type { ToolStep } from "../trace.ts";

/**
 * Sends a write at most once, or, if it is idempotent, until there is an answer. The step is durable as `started`
 * before anything is sent, so a run that is found in that state knows that the effect may have happened.
 */
export async function sendWrite(
  run: Run,
  step: ToolStep,
  isIdempotent: boolean,
  send: (key: string) => Promise<void>,
): Promise<void> {
  const { trace, setting } = run;
  const giveUp = (why: string): never => {
    step.status = "unknown";
    throw new Fault("crash", `the outcome of ${step.tool} is unknown: ${why}`);
  };
  if (step.idempotencyKey && !isIdempotent) giveUp("the run was interrupted, and the tool is not idempotent");
  const isFirstTry = step.idempotencyKey === undefined;
  step.idempotencyKey ??= shortHash(`${trace.id} ${step.call}`);
  step.status = "started";
  await setting.checkpoint?.(trace);
  try {
    await send(step.idempotencyKey);
  } catch (error) {
    step.status = "unknown";
    if (isFirstTry && error instanceof GateError && error.code === "missing_secret") {
      // There was no address or credential to send it with, so its outcome is known, and it can be tried afresh.
      trace.steps.splice(trace.steps.indexOf(step), 1);
      await setting.checkpoint?.(trace);
      throw error;
    }
    // Outside live traffic nothing real is at stake, and an outage is a gap in the evidence like any other.
    if (trace.mode === "live" && (error instanceof Fault || isOutage(error))) giveUp(messageOf(error));
    throw error;
  }
  await setting.checkpoint?.(trace);
}
