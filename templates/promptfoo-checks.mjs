// Assertions from promptfoo that gate has no built-in check for. Written by `gate import promptfoo`; yours to edit.

class NotImported extends Error {}

/** Stands in for something that could not be imported. It never scores, so the case cannot pass until it is replaced. */
export function notImported(_output, { value }) {
  throw new NotImported(`${value} was not imported. Write a check in its place`);
}

export function javascript(output, context) {
  return script(new Function("output", "context", "process", context.value.code), output, context);
}

/** Calls a function that was written for promptfoo, and reads its result as promptfoo does. */
export async function script(assertion, output, { case: row, value: { threshold, negate = false, config } }) {
  const vars = Object.fromEntries(Object.entries(row).map(([name, value]) => [name.replace(/^var__/, ""), value]));
  const context = new Proxy(
    { vars, config },
    {
      get(given, name) {
        if (name in given) return given[name];
        throw new NotImported(`context.${String(name)} is promptfoo's own`);
      },
    },
  );
  let result;
  try {
    result = await assertion(output, context, process);
  } catch (error) {
    if (error instanceof NotImported) throw error;
    return { pass: false, reason: `it threw ${error}` };
  }
  if (typeof result === "boolean") return result !== negate;
  if (typeof result === "number") {
    const holds = threshold === undefined ? result > 0 : result >= threshold;
    return { pass: Number.isFinite(result) && holds !== negate, reason: `it scored ${result}` };
  }
  return typeof result?.pass === "boolean" ? { pass: result.pass !== negate, reason: result.reason } : undefined;
}

export function latency(_output, { value, trace }) {
  return { pass: trace.latencyMs <= value, reason: `it took ${Math.round(trace.latencyMs)} ms, against ${value}` };
}

export function cost(_output, { value, trace }) {
  if (trace.costUsd === undefined) throw new Error("the cost is not known. Give the bundle's model a price");
  return { pass: trace.costUsd <= value, reason: `it cost $${trace.costUsd}, against $${value}` };
}

export function wordCount(output, { value }) {
  const words = output.match(/\S+/g)?.length ?? 0;
  const { min = 0, max = Number.POSITIVE_INFINITY } = typeof value === "object" ? value : { min: value, max: value };
  return { pass: words >= Number(min) && words <= Number(max), reason: `it has ${words} words` };
}

export function levenshtein(output, { value: { text, most } }) {
  const wanted = String(text).split("");
  let row = Array.from({ length: wanted.length + 1 }, (_, index) => index);
  for (const [index, char] of output.split("").entries()) {
    const next = [index + 1];
    for (const [at, other] of wanted.entries()) {
      next.push(Math.min(next[at] + 1, row[at + 1] + 1, row[at] + Number(char !== other)));
    }
    row = next;
  }
  return { pass: row.at(-1) <= most, reason: `it is ${row.at(-1)} edits away, against ${most}` };
}

export function containsJson(output) {
  for (let start = output.indexOf("{"); start >= 0; start = output.indexOf("{", start + 1)) {
    for (let end = output.indexOf("}", start); end >= 0; end = output.indexOf("}", end + 1)) {
      if (isJson(output.slice(start, end + 1))) return true;
    }
  }
  return { pass: false, reason: "it holds no JSON object" };
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
