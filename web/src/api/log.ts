// Follows one attempt's log on one node.

import { withQuery } from "../address";
import { SECOND } from "../format";
import { asApiError, jobPath, send } from "./client";

/** In characters, and in bytes where it decides how much to skip. */
const MOST_KEPT = 200_000;

export interface Log {
  text: string;
  /** Whether it lacks its start. */
  isCut: boolean;
  isOver: boolean;
  trouble: string | null;
}

export const EMPTY_LOG: Log = { text: "", isCut: false, isOver: false, trouble: null };

/** About as a terminal would leave it: without colours, and with only the last state of a progress bar. */
export function plainText(output: string): string {
  return (
    output
      // eslint-disable-next-line no-control-regex -- Escape sequences are what it removes.
      .replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])/g, "")
      .split("\n")
      .map((line) => line.split("\r").findLast((part) => part !== "") ?? "")
      .join("\n")
  );
}

const pause = (length: number) => new Promise((resolve) => setTimeout(resolve, length));

export async function followLog(
  source: { job: string; attempt: number; rank: number },
  signal: AbortSignal,
  show: (log: Log) => void,
): Promise<void> {
  const { job, ...which } = source;
  const decoder = new TextDecoder();
  let log = EMPTY_LOG;
  let offset = 0;
  while (!log.isOver) {
    try {
      const wait = log.trouble ? undefined : "10s";
      const reply = await send(withQuery(`${jobPath(job)}/logs`, { ...which, offset, wait }), { signal });
      const bytes = await reply.arrayBuffer();
      const tail = Number(reply.headers.get("Weir-Log-Size")) - MOST_KEPT;
      if (tail > offset + bytes.byteLength) {
        offset = tail;
        log = { ...EMPTY_LOG, isCut: true };
        continue;
      }
      offset += bytes.byteLength;
      const text = log.text + decoder.decode(bytes, { stream: true });
      log = {
        text: text.slice(-MOST_KEPT),
        isCut: log.isCut || text.length > MOST_KEPT,
        isOver: ["complete", "superseded"].includes(reply.headers.get("Weir-Log-State") ?? ""),
        trouble: null,
      };
    } catch (thrown) {
      const error = asApiError(thrown);
      log = { ...log, isOver: !error.isOutage, trouble: error.message };
    }
    if (signal.aborted) return;
    show(log);
    await pause(log.trouble ? 2 * SECOND : SECOND / 5);
  }
}
