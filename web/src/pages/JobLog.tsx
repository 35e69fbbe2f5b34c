import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { EMPTY_LOG, followLog, plainText } from "../api/log";
import { Badge } from "../parts/Badge";
import { Card, Problem } from "../parts/Card";

/** It stays at the end of the log unless the reader has scrolled away from there. */
export function JobLog({ job, attempt, rank }: { job: string; attempt: number; rank: number }) {
  const [log, setLog] = useState(EMPTY_LOG);
  const frame = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const text = useMemo(() => plainText(log.text), [log.text]);

  useEffect(() => {
    const following = new AbortController();
    setLog(EMPTY_LOG);
    void followLog({ job, attempt, rank }, following.signal, setLog);
    return () => following.abort();
  }, [job, attempt, rank]);

  useLayoutEffect(() => {
    if (isAtEnd.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  }, [text]);

  const state = !log.trouble && (
    <Badge tone={log.isOver ? "plain" : "busy"} icon={log.isOver ? "check" : "play"}>
      {log.isOver ? "Complete" : "Following"}
    </Badge>
  );
  return (
    <Card title="Log" aside={state}>
      {log.trouble && <Problem text={log.trouble} />}
      {log.isCut && (
        <p class="dim">
          This is its end. <code>weir logs {job}</code> prints all of it.
        </p>
      )}
      <pre
        ref={frame}
        class="log"
        role="log"
        aria-live="off"
        aria-label="Output"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {text || <span class="dim">{log.isOver ? "It printed nothing." : "Nothing yet."}</span>}
      </pre>
    </Card>
  );
}
