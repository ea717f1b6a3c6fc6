import { badInput } from "../registry/errors.ts";
import { VARIABLE } from "../registry/secrets.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** A shorter value, such as a port or a dummy key, may well be part of an honest answer. */
const SHORTEST_IN_ANSWERS = 8;
const SHORTEST_IN_ERRORS = 3;

/** Reads the variables that a bundle names, and remembers their values so as to keep them out of what is stored. */
export class Secrets {
  readonly #env: Environment;
  #spellings: { value: string; name: string }[] = [];

  constructor(env: Environment) {
    this.#env = env;
  }

  read(name: string): string {
    const value = this.#env[name]?.trim();
    if (!value) throw badInput("missing_secret", `it needs the environment variable ${name}, which is not set.`);
    if (!this.#spellings.some((known) => known.value === value)) {
      const spellings = new Set([value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)]);
      spellings.add(value.replaceAll("/", "\\/"));
      this.#spellings.push(...[...spellings].map((spelling) => ({ value: spelling, name })));
      this.#spellings.sort((a, b) => b.value.length - a.value.length);
    }
    return value;
  }

  /** Fills in each `${NAME}`. */
  expand(text: string): string {
    return text.replace(VARIABLE, (_match, name: string) => this.read(name));
  }

  scrubError(text: string): string {
    return this.#scrub(text, SHORTEST_IN_ERRORS);
  }

  scrubAnswer(text: string): string {
    return this.#scrub(text, SHORTEST_IN_ANSWERS);
  }

  #scrub(text: string, shortest: number): string {
    let clean = text;
    for (const { value, name } of this.#spellings) {
      if (value.length >= shortest) clean = clean.replaceAll(value, () => `\${${name}}`);
    }
    return clean;
  }
}
