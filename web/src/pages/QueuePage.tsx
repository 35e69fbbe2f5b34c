import { offsetIn, type Parameters, setQuery, useAddress, withQuery } from "../address";
import { useLive } from "../api/live";
import { useRights } from "../api/session";
import type { QueueEntry, Window } from "../api/types";
import { counted, number } from "../format";
import { Card, Empty, Loaded } from "../parts/Card";
import { TextField, useSettled } from "../parts/Fields";
import { Link } from "../parts/Link";
import { Legend } from "../parts/Meter";
import { NameFilter } from "../parts/NameFilter";
import { Pager } from "../parts/Table";
import { Timeline } from "./Timeline";
import { WaitingJobs } from "./WaitingJobs";

const JOBS_A_PAGE = 20;

export const SUBMIT_EXAMPLE = "weir submit --gpus 1 -- nvidia-smi";

const filter = (changes: Parameters) => setQuery({ ...changes, offset: undefined, running: undefined });

function NoJobs({ verb, isFiltered }: { verb: string; isFiltered: boolean }) {
  const { mayRequest } = useRights();
  if (mayRequest && !isFiltered)
    return <Empty command={SUBMIT_EXAMPLE}>No job {verb}. This submits one:</Empty>;
  return (
    <Empty command="weir get jobs --all">
      No job {isFiltered ? "that matches" : "of your workspaces"} {verb}. This also lists those that have
      finished:
    </Empty>
  );
}

export function QueuePage() {
  const { query } = useAddress();
  const [pool = "", workspace = "", user = "", search = ""] = ["pool", "workspace", "user", "search"].map(
    (name) => query.get(name) ?? "",
  );
  const wanted = { pool, workspace, user: useSettled(user), search: useSettled(search), limit: JOBS_A_PAGE };
  const offset = offsetIn(query);
  const runningOffset = offsetIn(query, "running");
  const waiting = useLive<Window<QueueEntry>>(withQuery("queue/waiting", { ...wanted, offset }));
  const running = useLive<Window<QueueEntry>>(
    withQuery("queue/running", { ...wanted, offset: runningOffset }),
  );
  const reserved = useLive<Window<QueueEntry>>(withQuery("queue/reservations", wanted)).data ?? {
    items: [],
    total: 0,
  };
  // The scheduler picks nodes for the first in line only once another job could take them.
  const next = (waiting.data?.items ?? []).filter(
    (entry) =>
      entry.position === 1 && entry.estimatedStart && !reserved.items.some((each) => each.job === entry.job),
  );
  const isFiltered = Boolean(pool || workspace || user || search);
  const legend = running.data && (
    <Legend
      entries={[
        ["inUse", `${number(running.data.total)} running`],
        ["reserved", "Reserved, or next in line"],
      ]}
    />
  );
  return (
    <>
      <div class="filters">
        <TextField
          label="Id or name"
          type="search"
          value={search}
          onChange={(text) => filter({ search: text })}
        />
        <NameFilter of="Pool" value={pool} onChange={(name) => filter({ pool: name })} />
        <NameFilter of="Workspace" value={workspace} onChange={(name) => filter({ workspace: name })} />
        <TextField
          label="User"
          placeholder="Whole name"
          type="search"
          value={user}
          onChange={(name) => filter({ user: name })}
        />
        {/^\d+(\.\d+)?$/.test(search) && (
          <Link class="button" to={`jobs/${search}`}>
            Open job {search}
          </Link>
        )}
      </div>
      <Card
        title="Waiting"
        aside={
          waiting.data &&
          `${counted(waiting.data.total, "job")}, pool by pool, in turn; a short one may start sooner`
        }
      >
        <Loaded live={waiting}>
          {({ items, total }) => (
            <>
              {total === 0 ? (
                <NoJobs verb="waits" isFiltered={isFiltered} />
              ) : (
                <WaitingJobs entries={items} />
              )}
              <Pager
                noun="waiting jobs"
                parameter="offset"
                offset={offset}
                size={JOBS_A_PAGE}
                total={total}
              />
            </>
          )}
        </Loaded>
      </Card>
      <Card title="Running and reserved" aside={legend}>
        <Loaded live={running}>
          {({ items, total }) => (
            <>
              {total + reserved.total + next.length === 0 ? (
                <NoJobs verb="runs" isFiltered={isFiltered} />
              ) : (
                <Timeline entries={[...reserved.items, ...next, ...items]} />
              )}
              <Pager
                noun="running jobs"
                parameter="running"
                offset={runningOffset}
                size={JOBS_A_PAGE}
                total={total}
              />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
