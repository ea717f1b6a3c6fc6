import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { badInput } from "./errors.ts";
import { quote, suggest } from "./wording.ts";

/** Parses input at the edge. The error names the place, the key and the near match. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const quick = schema.safeParse(value);
  if (quick.success) return quick.data;
  const { issues } = schema.safeParse(value, { error: explain }).error ?? quick.error;
  // A misspelt key also leaves a required one missing, and is the better thing to hear about.
  const all = issues.flatMap(likeliestBranch);
  const misspelt = all.filter((issue) => issue.code === "unrecognized_keys");
  const problems = (misspelt.length > 0 ? misspelt : all)
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${toDotPath(path)}: ${message}` : message));
  throw badInput("invalid_input", `${where}: ${problems.join("\n  ")}`);
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    return issue.keys.map((key) => `unknown key ${quote(key)}. ${suggest(key, known)}`).join(" ");
  }
  if (issue.code === "invalid_value") return unknownChoice(issue.input, issue.values);
  if (issue.code === "invalid_union" && issue.discriminator && Array.isArray(issue.options)) {
    return unknownChoice(Reflect.get(Object(issue.input), issue.discriminator), issue.options);
  }
  return issue.input === undefined ? "is required" : undefined;
}

function unknownChoice(given: unknown, choices: readonly unknown[]): string {
  if (given === undefined) return "is required";
  return `unknown value ${quote(String(given))}. ${suggest(String(given), choices.map(String))}`;
}

/** Of a union's branches, the one that the value has the shape of is the one that the user meant. */
function likeliestBranch(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union") return [issue];
  const wrongShape = (inner: z.core.$ZodIssue): boolean => inner.code === "invalid_type" && inner.path.length === 0;
  const branches = issue.errors.filter((errors) => !errors.some(wrongShape)).sort((a, b) => a.length - b.length);
  const branch = branches[0] ?? issue.errors[0];
  if (!branch) return [issue];
  return branch.flatMap((inner) => likeliestBranch({ ...inner, path: [...issue.path, ...inner.path] }));
}
