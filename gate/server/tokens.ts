import { randomBytes } from "node:crypto";
import * as z from "zod";
import { digestOf } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import { NEVER_EXPIRES } from "../../registry/store/live.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { CONTROLLER } from "../../stages/controller.ts";
import type { Books } from "../../stages/journal.ts";

export const TOKEN_PREFIX = "gate_";

/** `run` sends traffic, `view` reads, and `release` reads and changes what is live. */
export const TokenRole = z.enum(["run", "view", "release"]);
export type TokenRole = z.infer<typeof TokenRole>;

const Holder = z.object({
  name: z
    .string()
    .regex(/^[\w.@-]{1,100}$/, "may have letters, digits, and . @ - _")
    .refine((name) => name !== CONTROLLER, "is gate's own"),
  roles: z.array(TokenRole).min(1),
});
export type Holder = z.infer<typeof Holder>;
const Stored = Holder.extend({ hash: z.string() });

function tokensOf(agent: string): string {
  return `${agent}/tokens`;
}

/** A token is 256 random bits, so a plain hash of it is safe to store. */
export async function createToken(
  { store, agent }: Books,
  name: string,
  roles: TokenRole[],
): Promise<Holder & { token: string }> {
  const holder = parse(Holder, { name, roles }, "the token");
  const token = TOKEN_PREFIX + randomBytes(32).toString("base64url");
  const row = {
    id: name,
    revision: 1,
    state: "valid",
    expiresMs: NEVER_EXPIRES,
    body: JSON.stringify({ ...holder, hash: digestOf(token) }),
  };
  if (await store.swapDocument(tokensOf(agent), row)) return { ...holder, token };
  throw badInput("already_exists", `${name} has a token already. Revoke it first.`);
}

/** Holders by the hash of their token. */
export async function listTokens({ store, agent, now }: Books): Promise<Map<string, Holder>> {
  const rows = await store.listDocuments(tokensOf(agent), ["valid"], now().getTime());
  return new Map(rows.map(({ body }) => Stored.parse(JSON.parse(body))).map(({ hash, ...holder }) => [hash, holder]));
}

export async function revokeToken(books: Books, name: string): Promise<void> {
  if (await books.store.deleteDocument(tokensOf(books.agent), name)) return;
  const names = [...(await listTokens(books)).values()].map((holder) => holder.name);
  throw badInput("unknown_token", `There is no token for ${quote(name)}. ${suggest(name, names)}`);
}
