import type { Request } from "../../agent/input.ts";
import type { ServiceSpec } from "../../agent/tools/services.ts";
import { FAULT_LABELS } from "../../agent/trace.ts";
import { canonicalJson, jsonObject, type StoredObject, shortHash, sortKeys } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import type { Origin } from "../../registry/files/named.ts";
import { parse } from "../../registry/parse.ts";
import { quote } from "../../registry/wording.ts";
import type { Scorer } from "../checks/compile.ts";
import { spellingKeeper, type Vocabulary } from "../policy.ts";
import { type CaseRow, caseRows, Reserved } from "./case-files.ts";
import { type CheckBook, openCheckBook } from "./check-book.ts";
import type { SuiteConfig } from "./config.ts";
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
export async function loadSuite(config: SuiteConfig, origin: Origin, stateFolder: string): Promise<Suite> {
  const spool = new Spool(stateFolder);
  try {
    const book = await openCheckBook(config.checks, origin, stateFolder);
    const { cases, hashes, duplicates } = await readCases(config, origin, book, spool);
    const unused = book.common.findIndex((check) => !book.used.has(check));
    if (unused >= 0) throw badInput("invalid_check", `suite.checks[${unused}]: its when matches no case.`);

    const services = await packServices(config.services, book.workshop);
    const checks = book.common.map(({ definition }) => definition);
    const manifest = jsonObject({ checks, services, cases: hashes.sort() });
    const read = (item: Case): { row: CaseRow; reserved: Reserved } => {
      const [fields, reserved]: [CaseRow["fields"], Reserved] = JSON.parse(spool.get(item.index));
      return { row: { fields, at: item.at, folder: item.folder, decimalComma: item.decimalComma }, reserved };
    };
    const toRequest = ({ row, reserved }: ReturnType<typeof read>): Request & Script => {
      const { messages, mocks, approvals } = reserved;
      return { fields: row.fields, messages, mocks, approvals };
    };
    return {
      digest: manifest.digest,
      objects: [...book.objects.values(), manifest],
      cases,
      duplicates,
      services,
      mentions: book.mentions,
      vocabulary: {
        classes: new Set(cases.map((item) => item.class).filter((name) => name !== undefined)),
        labels: new Set([...cases.flatMap(({ labels }) => labels), ...FAULT_LABELS]),
        metrics: new Set(cases.flatMap(({ metrics }) => metrics)),
      },
      requestOf: (item) => toRequest(read(item)),
      async open(item) {
        const content = read(item);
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

async function readCases(
  config: SuiteConfig,
  origin: Origin,
  book: CheckBook,
  spool: Spool,
): Promise<{ cases: Case[]; hashes: string[]; duplicates: number }> {
  const [cases, hashes]: [Case[], string[]] = [[], []];
  const seen = new Map<string, { content: string; at: string }>();
  const [spellClass, spellTag] = [spellingKeeper(), spellingKeeper()];
  let duplicates = 0;
  for await (const row of caseRows(origin, [config.cases].flat(), config.columns)) {
    const { at, folder, decimalComma } = row;
    const { checks, mocks, approvals, messages, ...names } = parse(Reserved, row.fields, at);
    // Checks and templates see the names as gate read them: trimmed, and the tags as a list.
    for (const [key, value] of Object.entries(names)) if (value !== undefined) row.fields[key] = value;
    const text = JSON.stringify([sortKeys(row.fields), { checks, mocks, approvals, messages }]);
    if (mocks) book.workshop.mention("tool", Object.keys(mocks));
    const content = shortHash(text);
    const id = names.id ?? content.slice(0, 12);
    const earlier = seen.get(id);
    if (earlier?.content === content) {
      duplicates += 1;
      continue;
    }
    if (earlier)
      throw badInput("duplicate_id", `${at}: the id ${quote(id)} is also on a different row, ${earlier.at}.`);
    seen.set(id, { content, at });

    const own = checks ? await book.own(row, checks) : [];
    const scorers = book.scorers(row, own);
    hashes.push(own.length > 0 ? shortHash(content + canonicalJson(own.map(({ definition }) => definition))) : content);
    spool.add(text);
    cases.push({
      index: cases.length,
      id,
      at,
      folder,
      decimalComma,
      class: names.class && spellClass(names.class),
      tags: distinct(names.tags?.map(spellTag)),
      labels: distinct(scorers.map(({ label }) => label)),
      metrics: distinct(scorers.map(({ metric }) => metric)),
    });
  }
  return { cases, hashes, duplicates };
}

function distinct(names: readonly (string | undefined)[] | undefined): readonly string[] {
  const given = names?.filter((name) => name !== undefined) ?? NONE;
  return given.length === 0 ? NONE : [...new Set(given)];
}
