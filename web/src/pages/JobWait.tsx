import { withQuery } from "../address";
import { jobPath } from "../api/client";
import { useLive } from "../api/live";
import { useRights } from "../api/session";
import type { Explanation, QueueEntry, Window } from "../api/types";
import { number, SECOND } from "../format";
import { Card, Loaded } from "../parts/Card";
import { RentNow } from "../parts/JobActions";
import { JobLink } from "../parts/Link";
import { Table } from "../parts/Table";
import { In, Message } from "../parts/Text";
import { WaitOrPay } from "../parts/WaitOrPay";

function Remedies({ remedies }: Explanation) {
  return (
    <Table
      rows={remedies}
      keyOf={(remedy) => remedy.change}
      columns={[
        {
          title: "To start sooner",
          cell: ({ change }) =>
            change.startsWith("weir ") ? <code>{change}</code> : <Message text={change} />,
        },
        { title: "It would start", cell: (remedy) => <In time={remedy.estimatedStart} /> },
      ]}
    />
  );
}

function Holders({ holders }: Explanation) {
  return (
    <Table
      rows={holders}
      keyOf={(holder) => holder.job ?? holder.workspace}
      columns={[
        {
          title: "Its GPUs are held by",
          cell: ({ job, user }) => (job ? <JobLink id={job} title={user} /> : "Other jobs"),
        },
        { title: "Workspace", cell: (holder) => holder.workspace },
        { title: "GPUs", kind: "number", cell: (holder) => number(holder.gpus) },
        { title: "Expected end", cell: ({ expectedEnd }) => (expectedEnd ? <In time={expectedEnd} /> : "–") },
      ]}
    />
  );
}

/** The queue knows whether only its burstAfter keeps it from renting, even if it should start sooner than that. */
function RentAtOnce({ job }: { job: string }) {
  const entry = useLive<Window<QueueEntry>>(
    withQuery("queue/waiting", { search: job }),
    8 * SECOND,
  ).data?.items.find((each) => each.job === job || each.job.startsWith(`${job}.`));
  return entry ? (
    <div class="buttons">
      <RentNow {...entry} />
    </div>
  ) : null;
}

export function JobWait({ job, workspace }: { job: string; workspace: string }) {
  const { mayEdit } = useRights();
  const why = useLive<Explanation>(`${jobPath(job)}/why`, 8 * SECOND);
  return (
    <Card title="When it starts" aside={why.data?.rent && mayEdit(workspace) && <RentAtOnce job={job} />}>
      <Loaded live={why}>
        {(explanation) => (
          <>
            <WaitOrPay quote={explanation} />
            {explanation.remedies.length > 0 && <Remedies {...explanation} />}
            {explanation.holders.length > 0 && <Holders {...explanation} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}
