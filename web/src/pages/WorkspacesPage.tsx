import { withQuery } from "../address";
import { type Live, useLive } from "../api/live";
import { useRights } from "../api/session";
import type { List, Pool, PoolUse, Waits, Workspace } from "../api/types";
import { counted, duration, millisecondsIn, number, SECOND } from "../format";
import { Card, Empty, Loaded } from "../parts/Card";
import { Link } from "../parts/Link";
import { Legend, Meter } from "../parts/Meter";
import { Table } from "../parts/Table";
import { Since } from "../parts/Text";

function sizeOf({ overGpus, upToGpus }: Waits): string {
  if (overGpus === null) return "No GPU";
  if (upToGpus === null) return `Over ${overGpus} GPUs`;
  return overGpus === 0 ? `Up to ${counted(upToGpus, "GPU")}` : `${overGpus + 1} to ${upToGpus} GPUs`;
}

interface Context {
  /** The GPUs that a full bar stands for. */
  scale: number;
  /** The pools in which some workspace has a guarantee. In any other there is nobody to borrow from. */
  lending: string[];
}

function Shares({ pools, scale, lending }: { pools: PoolUse[] } & Context) {
  const borrowed = (use: PoolUse) => (lending.includes(use.pool) ? use.gpusOverGuarantee : 0);
  const meter = (use: PoolUse) => (
    <div class="thick">
      <Meter
        segments={[
          { value: use.gpusInUse - borrowed(use), fill: "inUse" },
          { value: borrowed(use), fill: "borrowed" },
        ]}
        of={scale}
        mark={use.guaranteedGpus || undefined}
      />
    </div>
  );
  return (
    <Table
      rows={pools}
      keyOf={(use) => use.pool}
      columns={[
        { title: "Pool", cell: (use) => use.pool },
        { title: "Guaranteed", kind: "number", cell: (use) => number(use.guaranteedGpus) },
        { title: "Used", kind: "number", cell: (use) => number(use.gpusInUse) },
        { title: "Borrowed", kind: "number", cell: (use) => number(borrowed(use)) },
        { title: "GPUs", kind: "wide", width: "36%", cell: meter },
      ]}
    />
  );
}

function WaitsBySize({ waits }: { waits: Waits[] }) {
  if (waits.length === 0) return <p class="dim">No job in the last seven days.</p>;
  const length = (text: string | null) => (text === null ? "–" : duration(millisecondsIn(text)));
  return (
    <Table
      rows={waits}
      keyOf={sizeOf}
      columns={[
        { title: "Job size", cell: sizeOf },
        { title: "Started", kind: "number", cell: (size) => number(size.started) },
        { title: "Median wait", kind: "number", cell: (size) => length(size.median) },
        { title: "90% within", kind: "number", cell: (size) => length(size.p90) },
        { title: "Waiting", kind: "number", cell: (size) => number(size.waiting) },
        {
          title: "Longest",
          kind: "number",
          cell: ({ waitingSince }) => (waitingSince ? <Since time={waitingSince} /> : "–"),
        },
      ]}
    />
  );
}

function WorkspaceCard(props: { workspace: Workspace; waits: Live<List<Waits>> } & Context) {
  const {
    metadata: { name },
    spec,
    status,
  } = props.workspace;
  const { mayEdit, mayRequest } = useRights();
  const aside = (
    <>
      {counted(status.members.length, "member")}
      {spec.maxGpus !== undefined && ` · at most ${counted(spec.maxGpus, "GPU")}`} ·{" "}
      <Link to={withQuery("queue", { workspace: name })}>
        {number(status.jobsRunning)} running, {number(status.jobsQueued)} waiting
      </Link>
    </>
  );
  return (
    <Card title={name} aside={aside}>
      {status.pools.length === 0 ? (
        <Empty
          command={mayRequest && mayEdit(name) && `weir submit --workspace ${name} --gpus 1 -- nvidia-smi`}
        >
          It has no guarantee, and has run nothing yet.
        </Empty>
      ) : (
        <div class="halves">
          <Shares pools={status.pools} scale={props.scale} lending={props.lending} />
          <Loaded live={props.waits}>
            {({ items }) => <WaitsBySize waits={items.filter((size) => size.workspace === name)} />}
          </Loaded>
        </div>
      )}
    </Card>
  );
}

export function WorkspacesPage() {
  const { user } = useRights();
  const workspaces = useLive<List<Workspace>>("workspaces");
  const waits = useLive<List<Waits>>("waits", 8 * SECOND);
  const pools = useLive<List<Pool>>("pools", 8 * SECOND).data?.items ?? [];
  const lending = pools.filter((pool) => pool.status.guaranteedGpus > 0).map((pool) => pool.metadata.name);
  return (
    <Loaded live={workspaces}>
      {({ items }) => {
        if (items.length === 0) {
          return (
            <div class="card">
              <Empty command={`weir get user ${user} -o yaml`}>
                You are in no workspace. An admin gives roles, and this shows yours:
              </Empty>
            </div>
          );
        }
        const scale = Math.max(
          1,
          ...items
            .flatMap((each) => each.status.pools)
            .map((use) => Math.max(use.guaranteedGpus, use.gpusInUse)),
        );
        const unusedLast = [...items].sort(
          (first, second) => Number(!first.status.pools.length) - Number(!second.status.pools.length),
        );
        return (
          <>
            <div class="filters">
              <Legend
                entries={[
                  ["inUse", "Used"],
                  ["borrowed", "Borrowed, and may be taken back"],
                  ["limit", "Guarantee"],
                ]}
              />
              <p class="dim aside">Rented GPUs are never borrowed. Waits are of the last seven days.</p>
            </div>
            {unusedLast.map((workspace) => (
              <WorkspaceCard
                key={workspace.metadata.name}
                workspace={workspace}
                waits={waits}
                scale={scale}
                lending={lending}
              />
            ))}
          </>
        );
      }}
    </Loaded>
  );
}
