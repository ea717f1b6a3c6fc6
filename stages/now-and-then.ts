const WARN_AGAIN_MS = 60_000;

/** Trouble that lasts would otherwise be reported many times a second. */
export function nowAndThen(warn: (message: string) => void): (message: string) => void {
  const recent = new Set<string>();
  return (message) => {
    if (recent.has(message) || recent.size >= 100) return;
    recent.add(message);
    setTimeout(() => recent.delete(message), WARN_AGAIN_MS).unref();
    warn(message);
  };
}
