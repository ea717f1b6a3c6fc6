// Every field that can leave in a pack. One that is added to gate stays out until it is listed here.
import { all, keys } from "./redactor.ts";

const USAGE = keys(all("figure", "inputTokens", "outputTokens", "cacheReadTokens"));
const BY_ARM = keys(all("figure", "control", "candidate"));

export const BUNDLE = keys({
  ...all("figure", "digest", "deterministic"),
  ...all("name", "version", "effects", "inputs"),
  ...all("prompts", "system", "prompt", "output"),
  source: "setting",
  model: keys({ ...all("setting", "provider", "name"), ...all("figure", "sha256", "answers") }),
  run: keys({ revision: "setting" }),
  params: keys({ ...all("figure", "temperature", "topP", "maxTokens", "seed"), effort: "name" }),
  limits: keys(all("figure", "timeoutMs", "steps", "tokens", "repeats")),
  tools: keys({ ...all("name", "name", "effect"), ...all("figure", "idempotent", "client"), description: "prompts" }),
  guards: keys({ ...all("name", "name", "tools", "action", "role"), expiresSeconds: "figure", if: "prompts" }),
  code: keys({ file: "name", digest: "figure" }),
});

export const POLICY = keys({
  ...all("figure", "repeats", "margin", "floor", "maxAgeDays"),
  ...all("name", "critical", "never"),
  ...all({ named: "figure" }, "floors", "budgets"),
  cost: keys({ maxIncrease: "figure" }),
  latency: keys({ p95Ms: "figure", classes: { named: keys({ p95Ms: "figure" }) } }),
  calibration: keys(all("figure", "minKappa", "minRows")),
});

const TRIAL = keys({
  ...all("figure", "score", "latencyMs", "costUsd"),
  ...all("name", "labels", "unscored", "unmeasured"),
  metrics: { named: "figure" },
  usage: USAGE,
  gap: keys({ cause: "name", why: "errors" }),
  why: "errors",
});
const ARM_TRIALS = keys(all(TRIAL, "trials", "secondLook"));

export const SCORES = keys({
  ...all("name", "id", "class", "tags", "labels", "metrics"),
  ...all(ARM_TRIALS, "baseline", "candidate"),
  earlier: TRIAL,
});

const ARM = keys({ version: "name", digest: "figure", source: "setting" });

export const VERDICT_HEAD = keys({
  ...all("figure", "id", "at", "suite", "repeats", "expiresAt", "controls"),
  ...all(ARM, "baseline", "candidate"),
  mode: "name",
  partial: keys({ ...all("name", "cause", "subset"), of: "figure" }),
  judges: keys({ name: "name", digest: "figure", calibration: keys(all("figure", "rows", "kappa")) }),
});

const STEP = keys({
  ...all(
    "name",
    "kind",
    "tool",
    "effect",
    "status",
    "via",
    "defect",
    "guard",
    "action",
    "role",
    "decision",
    "by",
    "stop",
  ),
  ...all("figure", "call", "latencyMs", "errored", "digest"),
  ...all("arguments", "args", "result"),
  ...all("errors", "error", "why"),
  text: "outputs",
  reason: "reasons",
  usage: USAGE,
});

export const TRACE = keys({
  ...all("name", "role", "version", "labels"),
  ...all("figure", "repeat", "secondLook", "score"),
  trace: keys({
    ...all("figure", "latencyMs", "costUsd", "opaque"),
    outcome: "name",
    output: "outputs",
    fault: keys({ label: "name", message: "errors" }),
    usage: USAGE,
    steps: STEP,
  }),
});

const ROLLOUT_STEP = keys({
  ...all("name", "stage", "signOff", "advanceOn", "signals", "holdWrites"),
  ...all("figure", "percent", "margin", "minSeconds", "minRequests", "deadlineDays", "sample", "auto"),
});

export const ENTRY = keys({
  ...all("figure", "generation", "at", "hash", "previous"),
  actor: "name",
  event: keys({
    ...all("name", "type", "version", "decision", "never", "cause", "subset"),
    ...all("figure", "bundle", "baseline", "suite", "policy", "verdict", "to", "repeats", "expiresAt"),
    ...all("figure", "step", "unproven", "override"),
    steps: ROLLOUT_STEP,
    reason: "reasons",
  }),
});

export const STAGE = keys({
  ...all("name", "stage", "outcome"),
  ...all("figure", "generation", "since", "share", "margin", "unproven"),
  evidence: keys({
    ...all(BY_ARM, "requests", "keys"),
    ...all("figure", "unsettled", "signalled"),
    harm: keys({ code: "name", message: "errors" }),
    metrics: keys({ name: "name", rates: BY_ARM, ...all("figure", "towardsAdvance", "towardsRollback") }),
  }),
});

export const APPROVAL = keys({
  ...all("name", "kind", "tool", "guard", "role", "decision", "by"),
  ...all("figure", "at", "action"),
  args: "arguments",
  reason: "reasons",
});

export const REGRESSION = keys({
  ...all("name", "class", "review"),
  score: "figure",
  fields: "inputs",
  origin: keys({
    ...all("name", "kind", "version", "labels"),
    ...all("figure", "verdict", "bundle", "at"),
    why: "errors",
    output: "outputs",
  }),
});
