import { useRights } from "../api/session";
import type { QueueEntry } from "../api/types";
import { serverNow } from "../clock";
import { counted, DAY, duration, HOUR, millisecondsIn, MINUTE, number, words } from "../format";
import { Badge } from "../parts/Badge";
import { JobActions } from "../parts/JobActions";
import { JobLink } from "../parts/Link";
import { Table } from "../parts/Table";
import { In } from "../parts/Text";

/** The scale has one step of the past, and four of the future. */
const STEPS = [-1, 0, 1, 2, 3, 4];
const STEP_LENGTHS = [
  5 * MINUTE,
  15 * MINUTE,
  30 * MINUTE,
  HOUR,
  2 * HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
  DAY,
  2 * DAY,
];

const isReservation = (entry: QueueEntry) => entry.state === "queued";

/** Null where it is not known. */
function spanOf(entry: QueueEntry): { from: number | null; to: number | null } {
  const at = (time: string | null) => (time === null ? null : Date.parse(time));
  if (!isReservation(entry)) return { from: at(entry.assignedAt), to: at(entry.expectedEnd) };
  const from = at(entry.estimatedStart);
  return { from, to: from !== null && entry.timeLimit ? from + millisecondsIn(entry.timeLimit) : null };
}

function Outlook({ entry }: { entry: QueueEntry }) {
  if (isReservation(entry))
    return (
      <>
        {entry.nodes.length ? "Reserved" : "Next"}
        {entry.estimatedStart && (
          <>
            , starts <In time={entry.estimatedStart} />
          </>
        )}
      </>
    );
  if (entry.unreachable)
    return (
      <Badge tone="bad" icon="question">
        Node unreachable
      </Badge>
    );
  if (entry.state !== "running") return <>{words(entry.state)}</>;
  if (!entry.expectedEnd) return <span class="dim">No known end</span>;
  return (
    <>
      {entry.timeLimit ? "Ends" : "May end"} <In time={entry.expectedEnd} />
    </>
  );
}

/** Running jobs and reservations, on one scale of time. */
export function Timeline({ entries }: { entries: QueueEntry[] }) {
  const { mayEdit } = useRights();
  const now = serverNow();
  const ahead = Math.max(...entries.map(spanOf).map(({ from, to }) => (to ?? from ?? now) - now));
  const step = STEP_LENGTHS.find((length) => 4 * length >= ahead) ?? 7 * DAY;
  const percent = (time: number) => Math.min(Math.max(20 * (1 + (time - now) / step), 0), 100);

  const scale = (
    <span class="time-scale" aria-hidden="true">
      {STEPS.map((steps) => (
        <span key={steps} style={{ left: `${percent(now + steps * step)}%` }}>
          {steps === 0 ? "now" : `${steps < 0 ? "−" : "+"}${duration(Math.abs(steps) * step)}`}
        </span>
      ))}
    </span>
  );
  const bar = (entry: QueueEntry) => {
    const { from, to } = spanOf(entry);
    const fill = isReservation(entry) ? "reserved" : entry.unreachable ? "unreachable" : "inUse";
    return (
      <>
        <span class="on-phone">{scale}</span>
        <span class="track">
          {from !== null && (
            <span
              class={`span fill ${fill} ${to === null ? "open" : ""}`}
              style={{ left: `${percent(from)}%`, right: `${100 - percent(to ?? Infinity)}%` }}
            />
          )}
        </span>
      </>
    );
  };
  return (
    <Table
      rows={entries}
      keyOf={(entry) => `${entry.job} ${String(isReservation(entry))}`}
      columns={[
        {
          title: "Job",
          cell: (entry) => (
            <>
              <JobLink id={entry.job} title={entry.title} />
              <small>
                {entry.user} ·{" "}
                {entry.nodes.length > 2
                  ? counted(entry.nodes.length, "node")
                  : entry.nodes.join(", ") || entry.pool}
              </small>
            </>
          ),
        },
        { title: "GPUs", kind: "number", cell: (entry) => number(entry.gpus) },
        { title: "Timeline", kind: "wide", head: scale, width: "42%", cell: bar },
        { title: "Outlook", cell: (entry) => <Outlook entry={entry} /> },
        entries.some((entry) => mayEdit(entry.workspace)) && {
          title: "Actions",
          kind: "actions",
          cell: (entry) => <JobActions of={{ ...entry, rent: null }} isBrief />,
        },
      ]}
    />
  );
}
