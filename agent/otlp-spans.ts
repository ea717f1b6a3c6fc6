// A run and its steps in the attributes of OpenTelemetry's GenAI conventions, and of OpenInference, which Phoenix reads.
import type { Attributes } from "@opentelemetry/api";
import type { Usage } from "../models/model.ts";
import type { Registered } from "../registry/bundle.ts";
import type { Input } from "./input.ts";
import type { Step, Trace } from "./trace.ts";

export interface Described {
  name: string;
  attributes: Attributes;
  input?: unknown;
  output?: unknown;
  error?: string | undefined;
}

export function describeRun(agent: string, { version, digest }: Registered, input: Input, trace: Trace): Described {
  const attributes = {
    "openinference.span.kind": "AGENT",
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": agent,
    "gen_ai.agent.id": digest,
    "gen_ai.agent.version": version,
    "gate.run.id": trace.id,
    "gate.mode": trace.mode,
    "gate.outcome": trace.outcome,
    "gate.input.hash": trace.inputHash,
    "gate.cost.usd": trace.costUsd,
  };
  return {
    name: `invoke_agent ${agent}`,
    attributes,
    input: input.fields,
    output: trace.output,
    error: trace.fault?.label,
  };
}

function tokenCounts(usage: Usage | undefined): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage?.inputTokens,
    "gen_ai.usage.output_tokens": usage?.outputTokens,
    "llm.token_count.prompt": usage?.inputTokens,
    "llm.token_count.completion": usage?.outputTokens,
    "llm.token_count.total": usage && usage.inputTokens + usage.outputTokens,
  };
}

export function describeStep(step: Step, { bundle: { model } }: Registered, trace: Trace): Described {
  const kind = "openinference.span.kind";
  const toolCall = (tool: string): Attributes => ({
    [kind]: "TOOL",
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": tool,
    "tool.name": tool,
  });
  switch (step.kind) {
    case "model": {
      const name = model && "name" in model ? model.name : (model?.provider ?? "outside");
      const names = {
        "gen_ai.request.model": name,
        "llm.model_name": name,
        "gen_ai.provider.name": model?.provider,
        "llm.provider": model?.provider,
      };
      const facts = { "gen_ai.response.finish_reasons": step.stop && [step.stop], "gate.prompt.hash": step.promptHash };
      const attributes = {
        [kind]: "LLM",
        "gen_ai.operation.name": "chat",
        ...names,
        ...facts,
        ...tokenCounts(step.usage),
      };
      return { name: `chat ${name}`, attributes, output: step.calls ?? step.text ?? trace.output };
    }
    case "context": {
      if (step.tool)
        return {
          name: `execute_tool ${step.tool}`,
          attributes: toolCall(step.tool),
          input: step.args,
          output: step.content,
        };
      const attributes = { [kind]: "RETRIEVER", "retrieval.documents.0.document.id": step.document ?? step.name };
      return { name: `retrieval ${step.name}`, attributes, output: step.content };
    }
    case "tool": {
      // An invented tool's name is the model's own text.
      const tool = step.defect === "invented-tool" ? "unknown" : step.tool;
      const attributes = { ...toolCall(tool), "gate.tool.effect": step.effect, "gate.tool.status": step.status };
      const error = step.error === undefined ? undefined : (step.defect ?? step.status);
      return { name: `execute_tool ${tool}`, attributes, input: step.args, output: step.result ?? step.error, error };
    }
    case "guard":
      return {
        name: `guard ${step.guard}`,
        attributes: { [kind]: "GUARDRAIL", "gate.guard.action": step.action },
        output: step.why,
      };
    case "approval": {
      const attributes = {
        [kind]: "GUARDRAIL",
        "gate.approval.role": step.role,
        "gate.approval.decision": step.decision,
      };
      return { name: `approval ${step.tool}`, attributes, input: step.args };
    }
  }
}
