/** Whose move it is: the user's, who gave bad input, or the environment's, where something is out of reach. */
export type Blame = "input" | "environment";

/** gate could not do what was asked. A blocked release is a verdict, and is returned instead. */
export class GateError extends Error {
  override readonly name = "GateError";

  constructor(
    readonly blame: Blame,
    readonly code: string,
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export function badInput(code: string, message: string, cause?: unknown): GateError {
  return new GateError("input", code, message, cause);
}

export function outOfReach(code: string, message: string, cause?: unknown): GateError {
  return new GateError("environment", code, message, cause);
}

/** Ctrl-C, or a caller's signal. */
export function interrupted(message: string): GateError {
  return outOfReach("interrupted", message);
}

/** Says where bad input came from. Any other error is returned as it is. */
export function locate(error: unknown, where: string): unknown {
  if (!(error instanceof GateError) || error.blame !== "input") return error;
  return badInput(error.code, `${where}: ${error.message}`, error.cause);
}

export function unwritable(name: string, error: unknown): GateError {
  return badInput("unwritable_file", `${name} cannot be written: ${messageOf(error)}`, error);
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or driver error, such as ENOENT. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}
