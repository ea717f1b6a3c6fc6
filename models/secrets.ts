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

  /** Holds back the end of the text for as long as it could be the start of a secret. */
  scrubStream(emit: (text: string) => void): (text: string) => void {
    const secrets = this.#spellings.map(({ value }) => value).filter(({ length }) => length >= SHORTEST_IN_ANSWERS);
    let held = "";
    return (text) => {
      const clean = this.scrubAnswer(held + text);
      let safe = Math.max(0, clean.length - (secrets[0]?.length ?? 0));
      while (safe < clean.length && !secrets.some((secret) => secret.startsWith(clean.slice(safe)))) safe += 1;
      held = clean.slice(safe);
      if (safe > 0) emit(clean.slice(0, safe));
    };
  }

  #scrub(text: string, shortest: number): string {
    let clean = text;
    for (const { value, name } of this.#spellings) {
      if (value.length >= shortest) clean = clean.replaceAll(value, () => `\${${name}}`);
    }
    return clean;
  }
}
