import type { ComponentChildren } from "preact";
import { setQuery, useAddress, withQuery } from "../address";
import { jobPath } from "../api/client";
import { useLive } from "../api/live";
import { useRights } from "../api/session";
import type { Attempt, Job, QueueEntry, Window } from "../api/types";
import { cost, duration, gpus, millisecondsIn, moment, number, words } from "../format";
import { StateBadge } from "../parts/Badge";
import { Card, Empty, Loaded, Problem } from "../parts/Card";
import { Choice } from "../parts/Fields";
import { JobActions } from "../parts/JobActions";
import { JobLink, Link } from "../parts/Link";
import { Table } from "../parts/Table";
import { Ago, In, Left, Message, Since } from "../parts/Text";
import { JobCurves } from "./JobCurves";
import { JobLog } from "./JobLog";
import { JobWait } from "./JobWait";

const quoted = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function requestOf({ spec }: Job): string {
  if (spec.totalGpus) return `${number(spec.totalGpus)} in all`;
  return (
    gpus(spec.gpus ?? {}) + ((spec.nodes ?? 1) > 1 ? `, on each of ${number(spec.nodes ?? 1)} nodes` : "")
  );
}

function Summary({ job }: { job: Job }) {
  const { metadata, spec, status } = job;
  const { user, admin } = useRights();
  const limit =
    spec.timeLimit && spec.timeLimit !== "never" ? duration(millisecondsIn(spec.timeLimit)) : "None";
  const facts: [string, ComponentChildren][] = [
    ["User", status.user],
    ["Workspace", spec.workspace],
    ["Pool", spec.pool],
    ["GPUs", requestOf(job)],
    ["Priority", spec.priority],
    [
      "Time limit",
      <>
        {limit}
        {status.expiresAt && (
          <span class="dim">
            {" "}
            · <Left time={status.expiresAt} />
          </span>
        )}
      </>,
    ],
    ["Submitted", <Ago time={status.submittedAt} />],
    ["Cost, with internal rates", cost(status.cost)],
  ];
  if (status.estimatedStart) facts.push(["Estimated start", <In time={status.estimatedStart} />]);
  if (spec.image) facts.push(["Image", spec.image]);
  return (
    <section class="card" aria-label="Summary">
      <div class="card-head">
        <h2>{spec.displayName ?? words(spec.type)}</h2>
        <StateBadge state={status.state} />
        <div class="aside">
          <JobActions of={{ ...spec, job: metadata.name, state: status.state }} />
        </div>
      </div>
      {(status.reason ?? status.message) && (
        <p>
          {status.reason && <b>{words(status.reason)}. </b>}
          <Message text={status.message} />
        </p>
      )}
      <dl class="facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {spec.command && <code class="command">{spec.command.map(quoted).join(" ")}</code>}
      {spec.type === "lease" && status.state === "running" && (admin || user === status.user) && (
        <p>
          To work on its GPUs, type <code>weir shell {metadata.name}</code>
        </p>
      )}
    </section>
  );
}

function Cause({ attempt: { cause, exitCode, message, preemption } }: { attempt: Attempt }) {
  if (!cause) return <span class="dim">Not ended</span>;
  return (
    <>
      {words(cause)}
      {exitCode !== null && `, exit code ${exitCode}`}
      <small>
        {preemption ? (
          <>
            For job <JobLink id={preemption.by} />
          </>
        ) : (
          <Message text={message} />
        )}
      </small>
    </>
  );
}

function Attempts({ attempts }: { attempts: Attempt[] }) {
  const nodesOf = ({ ranks }: Attempt) =>
    ranks.map(({ node, gpuIndexes }) => (
      <div key={node}>
        <Link to={withQuery("gpus", { search: node })}>{node}</Link>{" "}
        {gpuIndexes.length > 0 && <span class="dim">GPU {gpuIndexes.join(", ")}</span>}
      </div>
    ));
  return (
    <Card title="Attempts">
      <Table
        rows={attempts}
        keyOf={(attempt) => String(attempt.number)}
        columns={[
          { title: "Attempt", cell: (attempt) => attempt.number },
          { title: "Nodes", cell: nodesOf },
          { title: "Began", cell: (attempt) => moment(attempt.assignedAt) },
          {
            title: "Length",
            cell: ({ assignedAt, endedAt }) =>
              endedAt ? duration(Date.parse(endedAt) - Date.parse(assignedAt)) : <Since time={assignedAt} />,
          },
          { title: "Cause", cell: (attempt) => <Cause attempt={attempt} /> },
          { title: "Cost", kind: "number", cell: (attempt) => cost(attempt.cost) },
        ]}
      />
    </Card>
  );
}

/** A job stays `running` while its node is silent, which by itself would look healthy. */
function SilenceWarning({ id }: { id: string }) {
  const entries = useLive<Window<QueueEntry>>(withQuery("queue/running", { search: id })).data?.items;
  const nodes = entries?.find((entry) => entry.job === id && entry.unreachable)?.nodes;
  if (!nodes) return null;
  const which = nodes.length === 1 ? `node ${nodes.join()}` : "one of its nodes";
  return <Problem text={`${which} is unreachable, so nothing is known of the job there`} />;
}

/** The log and the curves of one attempt on one node: the latest and its first, unless the address says. */
function Output({ id, attempts, latest }: { id: string; attempts: Attempt[]; latest: Attempt }) {
  const { query } = useAddress();
  const attempt = attempts[Number(query.get("attempt")) - 1] ?? latest;
  const rank = Math.max(attempt.nodes.indexOf(query.get("node") ?? ""), 0);
  const node = attempt.nodes[rank] ?? "";
  return (
    <>
      {(attempts.length > 1 || attempt.nodes.length > 1) && (
        <div class="filters">
          <Choice
            label="Attempt"
            value={query.get("attempt") ?? ""}
            options={[["", "Latest"], ...attempts.map((each) => String(each.number))]}
            onChange={(chosen) => setQuery({ attempt: chosen })}
          />
          <Choice
            label="Node"
            value={node}
            options={attempt.nodes}
            onChange={(chosen) => setQuery({ node: chosen })}
          />
        </div>
      )}
      <JobLog job={id} attempt={attempt.number} rank={rank} />
      {!!attempt.ranks[rank]?.gpuIndexes.length && (
        <JobCurves job={id} attempt={attempt.number} node={node} />
      )}
    </>
  );
}

function Elements({ id, counts }: { id: string; counts: Record<string, number> }) {
  return (
    <Card title="Elements" aside={<Link to={`queue?search=${id}`}>Those in the queue</Link>}>
      <dl class="facts">
        {Object.entries(counts).map(([state, count]) => (
          <div key={state}>
            <dt>{words(state)}</dt>
            <dd>{number(count)}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

export function JobPage({ id }: { id: string }) {
  const live = useLive<Job>(jobPath(id));
  if (live.error?.status === 404) {
    return (
      <div class="card">
        <Empty command="weir get jobs --all">There is no job {id}. This lists those that there are:</Empty>
      </div>
    );
  }
  return (
    <Loaded live={live}>
      {(job) => {
        const { state, attempts, array } = job.status;
        const latest = attempts.at(-1);
        return (
          <>
            {latest && !latest.endedAt && <SilenceWarning id={id} />}
            <Summary job={job} />
            {array && <Elements id={id} counts={array} />}
            {state === "queued" && <JobWait job={id} workspace={job.spec.workspace} />}
            {latest && <Attempts attempts={attempts} />}
            {latest && <Output id={id} attempts={attempts} latest={latest} />}
          </>
        );
      }}
    </Loaded>
  );
}
