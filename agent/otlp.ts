import {
  type Attributes,
  type Context,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace as tracing,
} from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Usage } from "../models/model.ts";
import type { Registered } from "../registry/bundle.ts";
import { messageOf } from "../registry/errors.ts";
import { toText } from "../registry/fields.ts";
import { VERSION } from "../registry/package-root.ts";
import type { Input } from "./input.ts";
import type { Agent } from "./run.ts";
import type { Site } from "./runtime.ts";
import type { Step, Trace } from "./trace.ts";

export interface Exporter {
  /** The same agent, with each of its runs exported. */
  around(agent: Agent, registered: Registered): Agent;
  close(): Promise<void>;
}

interface Described {
  name: string;
  attributes: Attributes;
  input?: unknown;
  output?: unknown;
  error?: string | undefined;
}

/** Exports traces as OTLP over HTTP, with both OpenTelemetry's GenAI attributes and OpenInference's, which Phoenix reads. */
export function openExporter({ env, agent: agentName, warn }: Site): Exporter {
  const url =
    env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || `${env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/$/, "")}/v1/traces`;
  const withText = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  const otlp = new OTLPTraceExporter({ url, timeoutMillis: 5000 });
  let hasWarned = false;
  const warnOnce = (error: unknown): void => {
    if (!hasWarned) warn(`Traces could not be exported: ${messageOf(error)}`);
    hasWarned = true;
  };
  const exporter: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        if (result.error) warnOnce(result.error);
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({
      "service.name": env.OTEL_SERVICE_NAME || agentName,
      "openinference.project.name": agentName,
    }),
    spanProcessors: [new BatchSpanProcessor(exporter, { maxQueueSize: 65_536, scheduledDelayMillis: 1000 })],
  });
  const tracer = provider.getTracer("gate", VERSION);

  function emit(
    { name, attributes, input, output, error }: Described,
    startMs: number,
    latencyMs: number,
    parent = ROOT_CONTEXT,
  ): Context {
    const text = withText
      ? { "input.value": toText(input) || undefined, "output.value": toText(output) || undefined }
      : {};
    const kind = attributes["openinference.span.kind"] === "LLM" ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = tracer.startSpan(name, { kind, startTime: startMs, attributes: { ...attributes, ...text } }, parent);
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error }).setAttribute("error.type", error);
    span.end(startMs + latencyMs);
    return tracing.setSpan(parent, span);
  }

  return {
    around: (agent, registered) => ({
      async run(input, setting, from) {
        const trace = await agent.run(input, setting, from);
        // Steps run one after another, so their times are laid end to end, up to now.
        const latencyMs = trace.latencyMs - (from?.latencyMs ?? 0);
        let atMs = Date.now() - latencyMs;
        const parent = emit(describeRun(agentName, registered, input, trace), atMs, latencyMs);
        for (const step of trace.steps.slice(Math.max(0, (from?.steps.length ?? 0) - 1))) {
          const tookMs = "latencyMs" in step ? step.latencyMs : 0;
          emit(describeStep(step, registered, trace), atMs, tookMs, parent);
          atMs += tookMs;
        }
        return trace;
      },
    }),
    close: () => provider.shutdown().catch(warnOnce),
  };
}

function describeRun(agent: string, { version, digest }: Registered, input: Input, trace: Trace): Described {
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

function describeStep(step: Step, { bundle: { model } }: Registered, trace: Trace): Described {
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
