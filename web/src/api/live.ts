// Keeps what a page shows up to date, and knows how old it is.
//
// Each feed asks again after its interval, or after twenty times as long as the reply took, so that an open
// page costs a large server no more than a small one. A hidden tab asks for nothing.

import { useLayoutEffect, useState } from "preact/hooks";
import { SECOND } from "../format";
import { Store } from "../store";
import { type ApiError, asApiError, call } from "./client";

const PACE = 20;
const LONGEST_PAUSE = 30 * SECOND;
const RETRY_AFTER = 2 * SECOND;
/** For how long a reply may be overdue before its data counts as stale. */
const GRACE = 6 * SECOND;

export interface Live<T> {
  /** It stays through an outage, and while the next path's reply is on its way. */
  data?: T;
  error?: ApiError;
  /** `data` answers an earlier path or body. */
  isOutdated?: boolean;
}

const feeds = new Set<Feed>();
/** Counts the changes that `freshness` may have had, other than by time passing. */
export const feedChanges = new Store(0);

class Feed {
  receivedAt: number | null = null;
  dueAt = Date.now();
  outage: ApiError | null = null;
  private timer = 0;
  private request = new AbortController();

  constructor(
    private readonly fetch: (signal: AbortSignal) => Promise<unknown>,
    private readonly every: number,
    private readonly deliver: (reply: Live<unknown>) => void,
  ) {}

  stop(): void {
    clearTimeout(this.timer);
    this.request.abort();
  }

  async ask(): Promise<void> {
    this.stop();
    const { signal } = (this.request = new AbortController());
    const askedAt = Date.now();
    const reply: Live<unknown> = await this.fetch(signal).then(
      (data) => ({ data }),
      (error: unknown) => ({ error: asApiError(error) }),
    );
    if (signal.aborted) return;
    this.outage = reply.error?.isOutage ? reply.error : null;
    const paced = Math.max(this.every, Math.min(PACE * (Date.now() - askedAt), LONGEST_PAUSE));
    if (!this.outage) {
      this.receivedAt = Date.now();
      this.dueAt = this.receivedAt + paced;
    }
    this.timer = window.setTimeout(
      () => document.hidden || void this.ask(),
      this.outage ? RETRY_AFTER : paced,
    );
    this.deliver(reply);
    feedChanges.set(feedChanges.value + 1);
  }
}

export function refreshAll(): void {
  for (const feed of feeds) void feed.ask();
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refreshAll();
});

export interface Freshness {
  /** Of the oldest data on the page. Null before there is any. */
  age: number | null;
  /** Why the page cannot be trusted, if it cannot. */
  trouble: string | null;
}

export function freshness(): Freshness {
  const now = Date.now();
  const all = [...feeds];
  const times = all.flatMap((feed) => feed.receivedAt ?? []);
  const isLate = all.some((feed) => now > feed.dueAt + GRACE);
  return {
    age: times.length ? now - Math.min(...times) : null,
    trouble:
      all.find((feed) => feed.outage)?.outage?.message ?? (isLate ? "the server is not answering" : null),
  };
}

/** With a `body` it is a POST, which must change nothing. With no path it asks for nothing. */
export function useLive<T>(path: string | null, every = 2 * SECOND, body?: string): Live<T> {
  const [live, setLive] = useState<Live<unknown> & { question?: string }>({});
  const question = JSON.stringify([path, body]);
  useLayoutEffect(() => {
    if (path === null) return;
    const feed = new Feed(
      (signal) => call(path, { method: body ? "POST" : "GET", body, signal }),
      every,
      (reply) => setLive((last) => (reply.error?.isOutage ? { ...last, ...reply } : { ...reply, question })),
    );
    feeds.add(feed);
    void feed.ask();
    return () => {
      feed.stop();
      feeds.delete(feed);
    };
  }, [path, every, body, question]);
  return path === null ? {} : { ...(live as Live<T>), isOutdated: live.question !== question };
}
