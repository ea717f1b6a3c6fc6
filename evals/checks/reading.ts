import * as z from "zod";

/** What a check saw beyond pass or fail, to be added up over a run. */
export const Reading = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("ordinal"),
    name: z.string(),
    levels: z.array(z.string()),
    expected: z.int(),
    /** Null when the output was none of the levels. */
    given: z.int().nullable(),
  }),
  z.object({ kind: z.literal("set"), name: z.string(), right: z.int(), extra: z.int(), missed: z.int() }),
]);
export type Reading = z.infer<typeof Reading>;

/** Names are the same whatever their letter case, or the spaces around them. */
export function sameName(text: string): string {
  return text.trim().normalize().toLowerCase();
}
