import { useLayoutEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, read } from "./api.ts";

export interface Resource<T> {
  /** The last answer. It stays when a later read fails. */
  data: T | undefined;
  readAt: Date | undefined;
  error: ApiError | undefined;
  reload(): void;
}

interface Refresh {
  everyMs?: number;
  /** It is read again when this changes. */
  generation?: number;
}

type Answer<T> = { path: string } & Partial<Omit<Resource<T>, "reload">>;

export function useData<T>(path: string, { everyMs, generation }: Refresh = {}): Resource<T> {
  const [answer, setAnswer] = useState<Answer<T>>({ path });
  const [attempt, setAttempt] = useState(0);
  // Before the paint, not after it: a page is often several reads deep.
  useLayoutEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    const load = async (): Promise<void> => {
      const found = await read<T>(path).then(
        (data) => ({ data, readAt: new Date(), error: undefined }),
        (error: unknown) => ({ error: asApiError(error) }),
      );
      if (!isCurrent) return;
      setAnswer((last) => ({ ...(last.path === path && last), path, ...found }));
      if (everyMs) timer = window.setTimeout(load, everyMs);
    };
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [path, everyMs, generation, attempt]);
  // One verdict's answer must never show, even for a moment, under another's address.
  const { data, readAt, error }: Answer<T> = answer.path === path ? answer : { path };
  return { data, readAt, error, reload: () => setAttempt((last) => last + 1) };
}
