// Requests to the native API, as this browser's session.

import { ROOT } from "../address";
import { SECOND, words } from "../format";
import { Store } from "../store";

const TOKEN_KEY = `weir.csrfToken:${ROOT}`;
const PATIENCE = 20 * SECOND;

export class ApiError extends Error {
  constructor(
    message: string,
    /** Null if no reply came. */
    readonly status: number | null,
    readonly field = "",
  ) {
    super(message);
  }

  /** Whether it says nothing of the request, which may work later as it is. */
  get isOutage(): boolean {
    return this.status === null || this.status >= 500 || this.status === 429;
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError("the server does not answer", null);
}

/** Counts the replies that have said that this browser is not signed in. */
export const rejections = new Store(0);

/** The half of a session that a cookie must not hold. Unlike cookies, this storage is not shared by ports. */
export const csrfToken = {
  get: () => localStorage.getItem(TOKEN_KEY),
  set: (token: string) => localStorage.setItem(TOKEN_KEY, token),
  forget: () => localStorage.removeItem(TOKEN_KEY),
};

export interface Options {
  method?: string;
  /** As JSON. */
  body?: string;
  signal?: AbortSignal;
}

async function errorIn(response: Response): Promise<ApiError> {
  const body = (await response.json().catch(() => ({}))) as { error?: { message: string; field?: string } };
  const message = body.error?.message
    .replace(/^(request:[\d:]* )?/, "")
    .replace(/^spec\.([\w.]+):/, (_all, field: string) => `${words(field.replaceAll(".", " "))}:`);
  return new ApiError(message ?? `the server answers ${response.status}`, response.status, body.error?.field);
}

/** Any status but 2xx is thrown as an ApiError. */
export async function send(path: string, { method = "GET", body, signal }: Options = {}): Promise<Response> {
  const timeout = AbortSignal.timeout(PATIENCE);
  const response = await fetch(`${ROOT}weir/v1/${path}`, {
    method,
    body,
    headers: { "Content-Type": "application/json", "Weir-Csrf-Token": csrfToken.get() ?? "" },
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  if (response.ok) return response;
  if (response.status === 401) rejections.set(rejections.value + 1);
  throw await errorIn(response);
}

export async function call<T>(path: string, options?: Options): Promise<T> {
  return (await (await send(path, options)).json()) as T;
}

export const jobPath = (id: string) => `jobs/${encodeURIComponent(id)}`;
