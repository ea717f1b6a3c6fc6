const TOKEN_KEY = "gate.token";
const READ_TIMEOUT_MS = 10_000;

export class ApiError extends Error {
  constructor(
    /** 0 when no answer arrived. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, "The gateway did not answer.");
}

/** A token lasts as long as its tab. It is never a cookie, so no other site can make the browser send it. */
export function savedToken(): string | null {
  return sessionStorage.getItem(TOKEN_KEY);
}

export function saveToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token);
}

/** It gives up on a gateway that hangs, since a page that waited would go on looking live. */
export function read<T>(path: string, token = savedToken()): Promise<T> {
  return request(path, token, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

export function send<T>(path: string, body: object): Promise<T> {
  return request(path, savedToken(), { method: "POST", body: JSON.stringify(body) });
}

async function request<T>(path: string, token: string | null, init: RequestInit): Promise<T> {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`/v1${path}`, { ...init, headers });
  const body = await response.json();
  // A refusal is a result, whatever its status.
  if (response.ok || body.outcome) return body;
  throw new ApiError(response.status, body.error?.message ?? `The gateway answered ${response.status}.`);
}
