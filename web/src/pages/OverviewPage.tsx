import { withQuery } from "../address";
import { useLive } from "../api/live";
import { useRights } from "../api/session";
import type { BudgetOutlook, GpuMap, List, Pool, QueueEntry, Status, Window } from "../api/types";
import { cost, counted, number, SECOND, words } from "../format";
import { Card, Empty, Loaded, Stat } from "../parts/Card";
import { ALL_GPU_STATES, GPU_STATES } from "../parts/gpuStates";
import { JobLink, Link } from "../parts/Link";
import { Legend, Meter } from "../parts/Meter";
import { Table } from "../parts/Table";
import { In } from "../parts/Text";
import { Attention } from "./Attention";
import { NoNodes } from "./GpusPage";
import { SUBMIT_EXAMPLE } from "./QueuePage";

function Figures({ status, unreachable }: { status: Status; unreachable: number }) {
  const totals = (basis: string) =>
    status.costPerHour
      .filter((each) => each.basis === basis)
      .map(cost)
      .join(" + ");
  const inUse = (
    <>
      {number(status.gpusInUse)} <small>of {number(status.gpus)}</small>
    </>
  );
  return (
    <div class="stats">
      <Stat label="GPUs in use" to="gpus" value={inUse}>
        {number(status.nodesReady)} of {counted(status.nodes, "node")} ready
        {unreachable > 0 && ` · ${counted(unreachable, "GPU")} unreachable`}
        {status.simulatedGpus > 0 && ` · ${counted(status.simulatedGpus, "simulated GPU")}`}
      </Stat>
      <Stat label="Jobs waiting" to="queue" value={number(status.jobsQueued)}>
        {number(status.jobsRunning)} running
      </Stat>
      <Stat label="Cost per hour" to="cost" value={totals("cash") || "0"}>
        {totals("cash") ? "For rented nodes" : "Nothing is rented"}
        {totals("internal") && ` · ${totals("internal")} at internal rates`}
      </Stat>
    </div>
  );
}

function GpuSummary({ counts }: GpuMap) {
  const states = ALL_GPU_STATES.filter((state) => counts[state] > 0);
  if (states.length === 0) return <NoNodes />;
  const segments = states.map((state) => ({ value: counts[state], fill: state }));
  return (
    <div class="thick">
      <Meter segments={segments} of={segments.reduce((sum, each) => sum + each.value, 0)} />
      <Legend
        entries={states.map((state) => [state, `${GPU_STATES[state].label} ${number(counts[state])}`])}
      />
    </div>
  );
}

function Pools({ items }: List<Pool>) {
  return (
    <Table
      rows={items}
      keyOf={(pool) => pool.metadata.name}
      columns={[
        {
          title: "Pool",
          cell: ({ metadata: { name } }) => <Link to={withQuery("gpus", { pool: name })}>{name}</Link>,
        },
        {
          title: "GPUs in use",
          width: "38%",
          cell: ({ status }) => (
            <>
              {number(status.gpusInUse)} <span class="dim">of {number(status.gpus)}</span>
              <Meter segments={[{ value: status.gpusInUse, fill: "inUse" }]} of={status.gpus} />
            </>
          ),
        },
        { title: "Running", kind: "number", cell: ({ status }) => number(status.jobsRunning) },
        { title: "Waiting", kind: "number", cell: ({ status }) => number(status.jobsQueued) },
      ]}
    />
  );
}

function NextInLine({ items }: Window<QueueEntry>) {
  const { mayRequest } = useRights();
  if (items.length === 0)
    return <Empty command={mayRequest && SUBMIT_EXAMPLE}>No job of your workspaces waits.</Empty>;
  return (
    <Table
      rows={items}
      keyOf={(entry) => entry.job}
      columns={[
        {
          title: "Job",
          cell: (entry) => (
            <>
              <JobLink id={entry.job} title={entry.title} />
              <small>
                {entry.user} · {entry.pool}
              </small>
            </>
          ),
        },
        { title: "GPUs", kind: "number", cell: (entry) => number(entry.gpus) },
        { title: "Waits for", cell: (entry) => words(entry.reason ?? "") },
        {
          title: "Starts",
          cell: (entry) =>
            entry.estimatedStart ? <In time={entry.estimatedStart} /> : <span class="dim">No estimate</span>,
        },
      ]}
    />
  );
}

export function OverviewPage() {
  const status = useLive<Status>("status");
  const gpus = useLive<GpuMap>("gpus?limit=0");
  const pools = useLive<List<Pool>>("pools", 4 * SECOND);
  const waiting = useLive<Window<QueueEntry>>("queue/waiting?limit=5", 4 * SECOND);
  const budgets = useLive<List<BudgetOutlook>>("cost/budgets", 8 * SECOND);
  return (
    <Loaded live={status}>
      {(now) => (
        <>
          <Attention
            messages={now.attention}
            budgets={budgets.data?.items ?? []}
            idleGpus={gpus.data?.counts.idle ?? 0}
          />
          <Figures status={now} unreachable={gpus.data?.counts.unreachable ?? 0} />
          <Card title="Every GPU">
            <Loaded live={gpus}>{(map) => <GpuSummary {...map} />}</Loaded>
          </Card>
          <div class="halves">
            <Card title="Pools">
              <Loaded live={pools}>{(list) => <Pools {...list} />}</Loaded>
            </Card>
            <Card title="Next in line" aside={<Link to="queue">The whole queue</Link>}>
              <Loaded live={waiting}>{(window) => <NextInLine {...window} />}</Loaded>
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}
