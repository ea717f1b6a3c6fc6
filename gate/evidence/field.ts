export const WITHHELD = "[withheld]";

/** A place in a pack, such as `traces.trace.output`, and what became of the values there. */
export class Field {
  readonly counts: Record<string, number> = {};
  readonly #inner = new Map<string, Field>();

  inner(key: string): Field {
    const known = this.#inner.get(key);
    if (known) return known;
    const field = new Field();
    this.#inner.set(key, field);
    return field;
  }

  keep<T>(value: T): T {
    this.counts.kept = (this.counts.kept ?? 0) + 1;
    return value;
  }

  hold(reason: string): string {
    this.counts[`withheld: ${reason}`] = (this.counts[`withheld: ${reason}`] ?? 0) + 1;
    return WITHHELD;
  }

  /** The counts of each field below this one that had a value. */
  report(prefix = ""): [string, Record<string, number>][] {
    return [...this.#inner].flatMap(([key, field]): [string, Record<string, number>][] => {
      const below = field.report(`${prefix}${key}.`);
      return Object.keys(field.counts).length > 0 ? [[prefix + key, field.counts], ...below] : below;
    });
  }
}
