import type { Request } from "../../agent/input.ts";
import type { ServiceSpec } from "../../agent/tools/services.ts";
import { FAULT_LABELS } from "../../agent/trace.ts";
import { canonicalJson, jsonObject, type StoredObject, shortHash, sortKeys } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import type { Origin } from "../../registry/files/named.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import type { Scorer } from "../checks/compile.ts";
import type { GuardDuties } from "../checks/guard-audit.ts";
import type { Bench } from "../judges/bench.ts";
import { spellingKeeper, type Vocabulary } from "../policy.ts";
import { type CaseRow, caseRows, Reserved } from "./case-files.ts";
import { type CheckBook, openCheckBook } from "./check-book.ts";
import type { SuiteConfig } from "./config.ts";
import { type Control, readControls } from "./controls.ts";
import { reviewOf } from "./review.ts";
import type { Script } from "./script.ts";
import { packServices } from "./services.ts";
import { Spool } from "./spool.ts";

/** What is kept in memory of a case. Its text is in the spool. */
export interface Case extends Omit<CaseRow, "fields"> {
  index: number;
  id: string;
  class: string | undefined;
  tags: readonly string[];
  labels: readonly string[];
  metrics: readonly string[];
}

export interface Suite {
  digest: string;
  /** Its manifest, and the code of its checks. */
  objects: StoredObject[];
  cases: readonly Case[];
  /** Rows that repeated an earlier one, and count once. */
  duplicates: number;
  /** Pinned or drafted rows that are left out until a review confirms them. */
  unconfirmed: number;
  modelWritten: number;
  controls: readonly Control[];
  subsets: NonNullable<SuiteConfig["subsets"]>;
  guardDuties: GuardDuties | undefined;
  bench: Bench | undefined;
  vocabulary: Vocabulary;
  services: readonly ServiceSpec[];
  /** The tools and guards that it names. */
  mentions: CheckBook["mentions"];
  requestOf(item: Case): Request & Script;
  open(item: Case): Promise<{ request: Request & Script; scorers: Scorer[] }>;
  close(): void;
}

const NONE: readonly string[] = [];

/** Reads and validates every case, so that nothing is found wrong after a call has been paid for. */
export async function loadSuite(
  config: SuiteConfig,
  origin: Origin,
  stateFolder: string,
  bench?: Bench,
): Promise<Suite> {
  const spool = new Spool(stateFolder);
  try {
    const book = await openCheckBook(config.checks, origin, stateFolder, bench);
    const { cases, hashes, ...counts } = await readCases(config, origin, book, spool);
    const unused = book.common.findIndex((check) => !book.used.has(check));
    if (unused >= 0) throw badInput("invalid_check", `suite.checks[${unused}]: its when matches no case.`);

    bench?.requireCases();
    const services = await packServices(config.services, book.workshop);
    const checks = book.common.map(({ definition }) => definition);
    const controls = await readControls(config.controls ?? [], origin, cases);
    const known = controls.length > 0 ? controls.map(({ row }) => shortHash(canonicalJson(row))).sort() : undefined;
    const manifest = jsonObject({ checks, services, controls: known, cases: hashes.sort() });
    const vocabulary = vocabularyOf(cases);
    requireDuties(config.guards ?? {}, vocabulary, book);
    return {
      digest: manifest.digest,
      objects: [...book.objects.values(), manifest],
      cases,
      ...counts,
      controls,
      subsets: config.subsets ?? {},
      guardDuties: config.guards,
      bench,
      services,
      mentions: book.mentions,
      vocabulary,
      requestOf: (item) => toRequest(readSpooled(spool, item)),
      async open(item) {
        const content = readSpooled(spool, item);
        const own = content.reserved.checks ? await book.own(content.row, content.reserved.checks) : [];
        return { request: toRequest(content), scorers: book.scorers(content.row, own) };
      },
      close: () => spool.close(),
    };
  } catch (error) {
    spool.close();
    throw error;
  }
}

function readSpooled(spool: Spool, item: Case): { row: CaseRow; reserved: Reserved } {
  const [fields, reserved]: [CaseRow["fields"], Reserved] = JSON.parse(spool.get(item.index));
  return { row: { fields, at: item.at, folder: item.folder, decimalComma: item.decimalComma }, reserved };
}

function toRequest({ row, reserved }: ReturnType<typeof readSpooled>): Request & Script {
  const { messages, mocks, approvals } = reserved;
  return { fields: row.fields, messages, mocks, approvals };
}

function vocabularyOf(cases: readonly Case[]): Vocabulary {
  return {
    classes: new Set(cases.map((item) => item.class).filter((name) => name !== undefined)),
    labels: new Set([...cases.flatMap(({ labels }) => labels), ...FAULT_LABELS]),
    metrics: new Set(cases.flatMap(({ metrics }) => metrics)),
  };
}

function requireDuties(duties: GuardDuties, { labels }: Vocabulary, { workshop }: CheckBook): void {
  for (const [guard, own] of Object.entries(duties)) {
    workshop.mention("guard", guard);
    const unknown = own.find((label) => !labels.has(label));
    if (unknown === undefined) continue;
    const problem = `no check gives the label ${quote(unknown)}. ${suggest(unknown, labels)}`;
    throw badInput("invalid_input", `suite.guards.${guard}: ${problem}`);
  }
}

async function readCases(
  config: SuiteConfig,
  origin: Origin,
  book: CheckBook,
  spool: Spool,
): Promise<{ cases: Case[]; hashes: string[] } & Pick<Suite, "duplicates" | "unconfirmed" | "modelWritten">> {
  const [cases, hashes]: [Case[], string[]] = [[], []];
  const seen = new Map<string, { content: string; at: string }>();
  const [spellClass, spellTag] = [spellingKeeper(), spellingKeeper()];
  const counts = { duplicates: 0, unconfirmed: 0, modelWritten: 0 };
  for await (const row of caseRows(origin, [config.cases].flat(), config.columns)) {
    const { at, folder, decimalComma } = row;
    const reviewed = reviewOf(row.fields, at);
    if (reviewed && reviewed.review !== "confirmed") {
      counts.unconfirmed += 1;
      continue;
    }
    row.fields = reviewed?.fields ?? row.fields;
    const { checks, mocks, approvals, messages, ...names } = parse(Reserved, row.fields, at);
    // Checks and templates see the names as gate read them: trimmed, and the tags as a list.
    for (const [key, value] of Object.entries(names)) if (value !== undefined) row.fields[key] = value;
    const text = JSON.stringify([sortKeys(row.fields), { checks, mocks, approvals, messages }]);
    if (mocks) book.workshop.mention("tool", Object.keys(mocks));
    if (typeof approvals === "object") for (const name of Object.keys(approvals)) book.mentions.approval.add(name);
    const content = shortHash(text);
    const id = names.id ?? content.slice(0, 12);
    const earlier = seen.get(id);
    if (earlier?.content === content) {
      counts.duplicates += 1;
      continue;
    }
    if (earlier)
      throw badInput("duplicate_id", `${at}: the id ${quote(id)} is also on a different row, ${earlier.at}.`);
    seen.set(id, { content, at });
    if (reviewed?.origin?.kind === "model") counts.modelWritten += 1;

    const own = checks ? await book.own(row, checks) : [];
    const scorers = book.scorers(row, own);
    const usual = { class: names.class && spellClass(names.class), tags: names.tags?.map(spellTag) };
    book.requireSameChecks(row, usual);
    hashes.push(own.length > 0 ? shortHash(content + canonicalJson(own.map(({ definition }) => definition))) : content);
    spool.add(text);
    cases.push({
      index: cases.length,
      id,
      at,
      folder,
      decimalComma,
      class: usual.class,
      tags: distinct(usual.tags),
      labels: distinct(scorers.map(({ label }) => label)),
      metrics: distinct(scorers.map(({ metric }) => metric)),
    });
  }
  if (cases.length === 0) throw badInput("no_cases", "No case has been confirmed yet. Run gate review on their file.");
  return { cases, hashes, ...counts };
}

function distinct(names: readonly (string | undefined)[] | undefined): readonly string[] {
  const given = names?.filter((name) => name !== undefined) ?? NONE;
  return given.length === 0 ? NONE : [...new Set(given)];
}
