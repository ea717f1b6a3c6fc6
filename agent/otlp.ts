import { type Context, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace as tracing } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Registered } from "../registry/bundle.ts";
import { messageOf } from "../registry/errors.ts";
import { toText } from "../registry/fields.ts";
import { VERSION } from "../registry/package-root.ts";
import type { Described } from "./otlp-spans.ts";
import { describeRun, describeStep } from "./otlp-spans.ts";
import type { Agent } from "./run.ts";
import type { Site } from "./runtime.ts";

export interface Exporter {
  /** The same agent, with each of its runs exported. */
  around(agent: Agent, registered: Registered): Agent;
  close(): Promise<void>;
}

/** Exports traces as OTLP over HTTP. */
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
