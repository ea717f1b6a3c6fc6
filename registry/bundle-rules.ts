import type { Binding } from "./agent-parts.ts";
import type { Bundle, Params } from "./bundle.ts";
import type { BundleFile } from "./bundle-format.ts";
import { badInput, locate } from "./errors.ts";
import { CALL_SCOPE, compileExpression, OUTPUT_SCOPE } from "./expression.ts";
import { looseName } from "./fields.ts";
import { compileDeep } from "./template.ts";
import { quote, suggest } from "./wording.ts";

/** An adapter refuses a setting that it cannot honour: a bundle runs as written. */
const UNSUPPORTED: Record<string, readonly (keyof Params)[]> = {
  anthropic: ["temperature", "topP", "seed"],
  llama: ["effort", "extra"],
};
const HIDDEN_FIELDS = ["expected", "checks", "mocks", "approvals"];

function demand(holds: unknown, problem: string): asserts holds {
  if (!holds) throw badInput("invalid_input", problem);
}

function given(...values: unknown[]): number {
  return values.filter((value) => value !== undefined).length;
}

export function countBindings({ module, http, mcp }: Binding): number {
  return given(module, http, mcp);
}

export function checkParams(provider: string | undefined, params: Params): void {
  const unsupported = UNSUPPORTED[provider ?? ""]?.find((name) => params[name] !== undefined);
  demand(!unsupported, `params.${unsupported}: the ${provider} provider has no such setting. Remove it.`);
}

/** The rules that hold between a bundle's keys. */
export async function checkBundleFile(file: BundleFile): Promise<void> {
  demand(given(file.model, file.run) === 1, "a bundle needs either model or run.");
  checkParams(file.model?.provider, file.params);
  if (file.run) checkOutsideAgent(file);
  else demand(!file.effects, "effects is for a bundle with run. A tool says whether it reads or writes.");
  checkTools(file);
  await checkGuards(file);
}

function checkOutsideAgent(file: BundleFile): void {
  const { module, command, url, revision, headers } = file.run ?? {};
  demand(given(module, command, url) === 1, "run needs one of module, command and url.");
  demand(
    !url === !revision,
    "run.url and run.revision go together: the revision stands for code that gate cannot see.",
  );
  demand(url || !headers, "run.headers is for run.url.");
  demand(file.effects, "effects is required, since gate cannot stop another program's writes: none, or honours-mode.");
  const { steps, tokens, repeats } = file.limits;
  const unusable = {
    tools: file.tools,
    context: file.context,
    retrieval: file.retrieval,
    ...file.params,
    steps,
    tokens,
    repeats,
  };
  const [name] = Object.entries(unusable).find(([, value]) => value !== undefined) ?? [];
  demand(!name, `${name} has no meaning beside run: the agent has its own. Pass settings through env.`);
}

function requireDistinct(kind: string, names: readonly string[]): void {
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  demand(twice === undefined, `${kind}: two are named ${quote(twice ?? "")}.`);
}

function checkTools({ tools = [], context = [] }: BundleFile): void {
  const names = tools.map(({ name }) => name);
  requireDistinct("tools", names);
  requireDistinct(
    "context",
    context.map(({ name, tool }) => name ?? tool),
  );
  for (const tool of tools) {
    demand(
      countBindings(tool) + given(tool.client) <= 1,
      `the tool ${tool.name} may have one of module, http, mcp and client.`,
    );
  }
  for (const read of context) {
    const tool = tools.find(({ name }) => name === read.tool);
    demand(tool, `context: there is no tool ${quote(read.tool)}. ${suggest(read.tool, names)}`);
    demand(
      tool.effect === "read" && !tool.client,
      `context: ${tool.name} must be a tool with "effect: read" that gate runs.`,
    );
  }
}

async function checkGuards({ guards = [], tools = [] }: BundleFile): Promise<void> {
  const names = tools.map(({ name }) => name);
  requireDistinct(
    "guards",
    guards.map(({ name }) => name),
  );
  for (const guard of guards) {
    try {
      demand(given(guard.tool, guard.output) === 1, 'it needs either tool or "output: true".');
      for (const name of guard.tool ?? [])
        demand(names.includes(name), `there is no tool ${quote(name)}. ${suggest(name, names)}`);
      const conditions = given(guard.if, guard.module, guard.classifier);
      demand(conditions === 1 || (conditions === 0 && guard.tool), "it needs one of if, module and classifier.");
      demand(!guard.classifier || guard.output, "a classifier reads the output, not a tool call.");
      demand((guard.action === "approve") === Boolean(guard.role), '"action: approve" and role go together.');
      if (guard.if) await compileExpression(guard.if, guard.output ? OUTPUT_SCOPE : CALL_SCOPE);
    } catch (error) {
      throw locate(error, `the guard ${guard.name}`);
    }
  }
}

/** The fields of a case that the bundle sees, sorted. */
export function visibleFields({ system, prompt, inputs, context, retrieval, tools }: Bundle): string[] {
  const templates = [system, prompt, context?.map(({ args }) => args), tools?.map(({ bind }) => bind)];
  const inQuery = compileDeep(retrieval?.query).fields.filter((name) => name !== "context");
  return [...new Set([...compileDeep(templates).fields, ...inQuery, ...inputs])].sort();
}

export function refuseAnswerLeak(visible: readonly string[]): void {
  const hidden = visible.find((name) => HIDDEN_FIELDS.includes(looseName(name)));
  if (hidden) throw badInput("answer_leak", `it reads ${quote(hidden)}, which is for checks alone. Remove it.`);
}
