import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../api.ts";
import type { Resource } from "../data.ts";

export type Tone = "good" | "bad" | "warn" | "trial" | "plain";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, alert, children }: Titled & { tone: Tone; alert?: boolean }): VNode {
  return (
    <div class={`notice ${tone}`} role={alert ? "alert" : undefined}>
      <strong>{title}</strong> {children}
    </div>
  );
}

export function Empty({ title, children }: Titled): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

export function Failure({ error, retry }: { error: ApiError; retry(): void }): VNode {
  const isMistake = error.status === 404 || error.status === 400;
  return (
    <Notice tone="bad" title={isMistake ? "Not found." : "This could not be loaded."} alert>
      {error.message}{" "}
      {!isMistake && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </Notice>
  );
}

export function Loaded<T>({
  from,
  children,
}: {
  from: Resource<T>;
  children(data: T): ComponentChildren;
}): ComponentChildren {
  if (from.error) return <Failure error={from.error} retry={from.reload} />;
  return from.data === undefined ? <Loading /> : children(from.data);
}
