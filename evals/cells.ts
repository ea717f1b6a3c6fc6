import * as z from "zod";
import { isBlank, jsonIn } from "../registry/fields.ts";

/** A cell that may be empty. */
export function optionalCell<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((value) => (isBlank(value) ? undefined : value), schema.optional());
}

/** A cell that holds a list or an object, which a table can only give as JSON text. */
export function structuredCell<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return optionalCell(z.preprocess((value) => (typeof value === "string" ? (jsonIn(value) ?? value) : value), schema));
}

/** An id, class, tag or label. An accent is the same however it was composed, or one class would split in two. */
export const Name = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string().trim().normalize().min(1).max(500),
);

/** A list of names, or one text with commas, semicolons or bars between them. */
export const Names = optionalCell(
  z.preprocess((value) => {
    if (typeof value !== "string") return [value].flat();
    return value.trim().startsWith("[") ? (jsonIn(value) ?? value) : value.split(/[,;|]/).filter((name) => name.trim());
  }, z.array(Name)),
);
