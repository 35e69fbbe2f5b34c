import { useRights } from "../api/session";
import type { QueueEntry } from "../api/types";
import { cost, duration, millisecondsIn, number, words } from "../format";
import { JobActions } from "../parts/JobActions";
import { JobLink } from "../parts/Link";
import { Table } from "../parts/Table";
import { In, Message, Since } from "../parts/Text";
import { startOnRented } from "../parts/WaitOrPay";

function OrPay({ entry: { rent, rentsAt, rentNote, estimatedStart } }: { entry: QueueEntry }) {
  if (!rent)
    return (
      <span class="dim nowrap" title={rentNote}>
        {rentNote ? "Cannot rent" : "–"}
      </span>
    );
  // A job that starts on owned nodes first never rents.
  const willRent = rentsAt && (!estimatedStart || rentsAt < estimatedStart);
  return (
    <div class="nowrap" title={rentNote}>
      {cost(rent.costPerHour)}/h
      <small>
        {willRent ? (
          <>
            Rents <In time={rentsAt} />
          </>
        ) : (
          `To start ${startOnRented(rent)}`
        )}
      </small>
    </div>
  );
}

export function WaitingJobs({ entries }: { entries: QueueEntry[] }) {
  const { mayEdit } = useRights();
  return (
    <Table
      rows={entries}
      keyOf={(entry) => entry.job}
      columns={[
        {
          title: "Place",
          cell: (entry) => (
            <>
              <b>{entry.position === null ? "–" : number(entry.position)}</b>
              <small>{entry.pool}</small>
            </>
          ),
        },
        {
          title: "Job",
          cell: (entry) => (
            <>
              <JobLink id={entry.job} title={entry.title} />
              <small>
                {entry.user} · {entry.workspace}
              </small>
            </>
          ),
        },
        {
          title: "Asks for",
          cell: (entry) => (
            <>
              {entry.request}
              <small>
                {entry.type === "lease" ? "Lease of " : ""}
                {entry.timeLimit ? duration(millisecondsIn(entry.timeLimit)) : "No time limit"}
              </small>
            </>
          ),
        },
        { title: "Priority", kind: "number", cell: (entry) => entry.priority },
        {
          title: "Reason",
          kind: "wide",
          width: "26%",
          cell: (entry) => (
            <>
              {words(entry.reason ?? entry.state)}
              <small class="clamped" title={entry.message}>
                <Message text={entry.message} />
              </small>
            </>
          ),
        },
        {
          title: "Starts",
          cell: (entry) => (
            <div class="nowrap" title={entry.estimateNote}>
              {entry.estimatedStart ? (
                <In time={entry.estimatedStart} />
              ) : (
                <span class="dim">No estimate</span>
              )}
              <small>
                Waited <Since time={entry.submittedAt} />
              </small>
            </div>
          ),
        },
        { title: "Or pay", cell: (entry) => <OrPay entry={entry} /> },
        entries.some((entry) => mayEdit(entry.workspace)) && {
          title: "Actions",
          kind: "actions",
          cell: (entry) => <JobActions of={entry} isBrief />,
        },
      ]}
    />
  );
}
