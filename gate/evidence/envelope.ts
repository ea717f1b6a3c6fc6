import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { canonicalJson, Digest, digestOf } from "../../registry/digest.ts";
import { jsonIn } from "../../registry/json.ts";

export const ENVELOPE_FILE = "statement.dsse.json";
const PAYLOAD_TYPE = "application/vnd.in-toto+json";

/** in-toto's own test-result predicate has no value for "inconclusive", so this one is gate's. */
export const Statement = z.object({
  _type: z.literal("https://in-toto.io/Statement/v1").default("https://in-toto.io/Statement/v1"),
  subject: z.array(z.object({ name: z.string(), digest: z.object({ sha256: z.string() }) })).min(1),
  predicateType: z.literal("urn:gate:evidence:v1").default("urn:gate:evidence:v1"),
  predicate: z.object({
    agent: z.string(),
    version: z.string(),
    bundle: Digest,
    recommendation: z.enum(["launch", "no-launch"]),
    /** The verdict that the recommendation rests on. */
    verdict: Digest.nullable(),
    ledger: z.object({ generation: z.int(), hash: Digest }),
    createdAt: z.iso.datetime(),
    gate: z.string(),
  }),
});
export type Statement = z.infer<typeof Statement>;

const Envelope = z.object({ payload: z.string(), signatures: z.tuple([z.object({ sig: z.string() })]) });

/** What DSSE signs: its pre-authentication encoding. */
export function preAuthentication(type: string, payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `), payload]);
}

export function keyIdOf(key: KeyObject): string {
  return digestOf((key.type === "public" ? key : createPublicKey(key)).export({ type: "spki", format: "der" }));
}

function envelopeText(payload: Buffer, signature: Buffer, key: KeyObject): string {
  const signatures = [{ keyid: keyIdOf(key), sig: signature.toString("base64") }];
  return `${canonicalJson({ payloadType: PAYLOAD_TYPE, payload: payload.toString("base64"), signatures })}\n`;
}

export function seal(statement: z.input<typeof Statement>, key: KeyObject): string {
  const payload = Buffer.from(canonicalJson(Statement.parse(statement)));
  return envelopeText(payload, sign(null, preAuthentication(PAYLOAD_TYPE, payload), key), key);
}

/** The statement, or what is wrong with the envelope. */
export function unseal(bytes: Buffer, key: KeyObject): Statement | string {
  const envelope = Envelope.safeParse(jsonIn(bytes.toString())).data;
  if (!envelope) return "is not a DSSE envelope with one signature";
  const payload = Buffer.from(envelope.payload, "base64");
  const signature = Buffer.from(envelope.signatures[0].sig, "base64");
  if (!verify(null, preAuthentication(PAYLOAD_TYPE, payload), key, signature))
    return "was not signed by this key, or was changed";
  // A signature covers neither spacing, nor the key's id, nor the spare bits of base64. This does.
  if (!bytes.equals(Buffer.from(envelopeText(payload, signature, key)))) return "was changed after it was signed";
  return Statement.safeParse(jsonIn(payload.toString())).data ?? "holds a statement that this gate does not know";
}
