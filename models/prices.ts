import type { ModelSpec, Price } from "../registry/bundle.ts";
import type { Usage } from "./model.ts";

/** The cost of one call in US dollars. */
export type Pricer = (usage: Usage) => number;

/** Undefined when the price is not known, which is not the same as free. */
export async function pricerFor(spec: ModelSpec): Promise<Pricer | undefined> {
  if (spec.price) return fixedPrice(spec.price);
  if (spec.provider === "llama") return () => 0;
  if (spec.provider === "fixture") return undefined;

  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const provider = (spec.baseUrl && findProvider({ providerApiUrl: spec.baseUrl })) || undefined;
  const listed = calcPrice({}, spec.name, { providerId: provider?.id ?? spec.provider });
  if (!listed) return undefined;
  // A list of one model, since matching the name against the whole list costs more than a fast call does.
  const options = { provider: { ...listed.provider, models: [listed.model] } };
  return ({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }) => {
    const usage = {
      input_tokens: Math.max(inputTokens, (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0)),
      output_tokens: outputTokens,
      cache_read_tokens: cacheReadTokens ?? 0,
      cache_write_tokens: cacheWriteTokens ?? 0,
    };
    const price = calcPrice(usage, spec.name, options);
    if (!price) throw new Error(`the price list lost ${spec.name}`);
    return price.total_price;
  };
}

function fixedPrice({ input, output, cachedInput = input }: Price): Pricer {
  return ({ inputTokens, outputTokens, cacheReadTokens = 0 }) =>
    ((inputTokens - cacheReadTokens) * input + cacheReadTokens * cachedInput + outputTokens * output) / 1e6;
}
