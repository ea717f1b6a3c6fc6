import * as z from "zod";

/** The kinds of free text that a pack can be told to let in. */
export const TextKind = z.enum(["inputs", "outputs", "arguments", "errors", "prompts", "reasons"]);
export type TextKind = z.infer<typeof TextKind>;

export const Risk = z.strictObject({
  risk: z.string().min(1),
  /** The labels that would show it. */
  labels: z.array(z.string()).default([]),
  /** Why the team launches in spite of it. */
  accepted: z.string().min(1).optional(),
});
export type Risk = z.infer<typeof Risk>;

const Pattern = z
  .string()
  .min(1)
  .refine((source) => {
    try {
      return Boolean(new RegExp(source, "i"));
    } catch {
      return false;
    }
  }, "is not a regular expression");

export const EvidenceSettings = z
  .strictObject({
    risks: z.array(Risk).default([]),
    text: z.array(TextKind).default([]),
    /** More that must never leave, as regular expressions. */
    patterns: z.array(Pattern).default([]),
  })
  .prefault({});
export type EvidenceSettings = z.infer<typeof EvidenceSettings>;
