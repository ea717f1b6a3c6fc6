import * as z from "zod";

export const VariableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable, not its value");

export const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;

const CREDENTIAL = /authorization|(^|[-_]|api)(key|token|secret|password|sig|signature|cookie|auth)$/i;
const KEEP_OUT = "holds a secret, which would be stored. Write ${NAME} to read it from the environment";

export function isCredential(name: string): boolean {
  return CREDENTIAL.test(name);
}

function spellsOutSecret(name: string, value: string): boolean {
  return isCredential(name) && value !== "" && !value.includes("${");
}

/** An HTTP address, which may read `${NAME}` from the environment and may not spell out a credential. */
export const Url = z
  .string()
  .regex(/^(https?:\/\/|\$\{)/, "must start with http:// or https://")
  .refine((url) => {
    const password = /^\w+:\/\/[^/@:]*:([^/@]*)@/.exec(url)?.[1] ?? "";
    const query = new URLSearchParams(url.split("?")[1]);
    return ![["password", password] as const, ...query].some(([name, value]) => spellsOutSecret(name, value));
  }, KEEP_OUT);

export const Headers = z.record(z.string().regex(/^[\w-]+$/), z.string()).superRefine((headers, context) => {
  for (const [name, value] of Object.entries(headers)) {
    if (spellsOutSecret(name, value)) context.addIssue({ code: "custom", path: [name], message: KEEP_OUT });
  }
});
