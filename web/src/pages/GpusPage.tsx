import { offsetIn, type Parameters, setQuery, useAddress, withQuery } from "../address";
import { call } from "../api/client";
import { useLive } from "../api/live";
import { useRights } from "../api/session";
import type { GpuMap, MappedNode } from "../api/types";
import { cost, number } from "../format";
import { Action } from "../parts/Action";
import { StateBadge } from "../parts/Badge";
import { Card, Empty, Loaded } from "../parts/Card";
import { TextField, useSettled } from "../parts/Fields";
import { ALL_GPU_STATES, GPU_STATES } from "../parts/gpuStates";
import { Icon } from "../parts/Icon";
import { NameFilter } from "../parts/NameFilter";
import { Pager } from "../parts/Table";
import { Ago, Message } from "../parts/Text";
import { GpuTile } from "./GpuTile";

const NODES_A_PAGE = 25;

const filter = (changes: Parameters) => setQuery({ ...changes, offset: undefined });

export function NoNodes() {
  return useRights().admin ? (
    <Empty command="weir join-command default">
      No node has GPUs yet. This prints the line that joins a machine:
    </Empty>
  ) : (
    <Empty command="weir get offers">No node has GPUs yet. This lists what could be rented:</Empty>
  );
}

function DrainOrResume({ node: { name, drained } }: { node: MappedNode }) {
  const post = (action: string, body = {}) =>
    call(`nodes/${encodeURIComponent(name)}/${action}`, { method: "POST", body: JSON.stringify(body) });
  if (drained)
    return (
      <Action
        label="Resume"
        subject={name}
        done={`${name} is no longer drained.`}
        run={() => post("resume")}
      />
    );
  return (
    <Action
      label="Drain"
      subject={name}
      question={{
        title: `Drain ${name}?`,
        detail: "Its jobs run on, and it gets no new ones until it is resumed.",
        confirm: "Drain",
        field: { label: "Reason, for other operators", initial: "" },
      }}
      done={`${name} is draining.`}
      run={(reason) => post("drain", { reason })}
    />
  );
}

function Node({ node }: { node: MappedNode }) {
  const { admin } = useRights();
  const [first] = node.gpus;
  const facts = [
    first && `${node.gpus.length} × ${first.model}`,
    first?.simulated && "simulated",
    node.pricePerHour && `${cost(node.pricePerHour)}/h`,
  ];
  return (
    <section class="node" aria-label={node.name}>
      <div class="node-head">
        <h3>{node.name}</h3>
        <StateBadge state={node.state} />
        <p class="dim">
          {facts.filter(Boolean).join(" · ")}
          {node.sampledAt && (
            <>
              {" "}
              · measured <Ago time={node.sampledAt} />
            </>
          )}
        </p>
        {admin && node.drainable && <DrainOrResume node={node} />}
      </div>
      {node.message && (
        <p class="node-message">
          <Message text={node.message} />
        </p>
      )}
      <ul class="tiles">
        {node.gpus.map((gpu) => (
          <GpuTile key={gpu.index} gpu={gpu} />
        ))}
      </ul>
    </section>
  );
}

function Groups({ nodes }: { nodes: MappedNode[] }) {
  const groups = new Map<string, MappedNode[]>();
  for (const node of nodes) {
    const pools = node.pools.length
      ? `Pool${node.pools.length > 1 ? "s" : ""} ${node.pools.join(", ")}`
      : "No pool";
    const title = node.nodeGroup ? `${pools} · group ${node.nodeGroup}` : pools;
    groups.set(title, [...(groups.get(title) ?? []), node]);
  }
  return (
    <>
      {[...groups].map(([title, members]) => (
        <Card key={title} title={title}>
          {members.map((node) => (
            <Node key={node.name} node={node} />
          ))}
        </Card>
      ))}
    </>
  );
}

function StateFilter({ counts, chosen }: { counts: GpuMap["counts"]; chosen: string }) {
  return (
    <div class="chips" role="group" aria-label="Only nodes with a GPU that is">
      {ALL_GPU_STATES.map((state) => (
        <button
          key={state}
          class={`chip ${state}`}
          aria-pressed={state === chosen}
          onClick={() => filter({ state: state === chosen ? "" : state })}
        >
          <Icon name={GPU_STATES[state].icon} />
          {GPU_STATES[state].label} <b>{number(counts[state])}</b>
        </button>
      ))}
    </div>
  );
}

export function GpusPage() {
  const { query } = useAddress();
  const [pool = "", state = "", search = ""] = ["pool", "state", "search"].map(
    (name) => query.get(name) ?? "",
  );
  const offset = offsetIn(query);
  const gpus = useLive<GpuMap>(
    withQuery("gpus", { pool, state, search: useSettled(search), offset, limit: NODES_A_PAGE }),
  );
  return (
    <>
      <div class="filters">
        <TextField
          label="Node or group"
          type="search"
          value={search}
          onChange={(text) => filter({ search: text })}
        />
        <NameFilter of="Pool" value={pool} onChange={(name) => filter({ pool: name })} />
        {gpus.data && <StateFilter counts={gpus.data.counts} chosen={state} />}
      </div>
      <Loaded live={gpus}>
        {({ items, total }) => (
          <>
            {total === 0 && (
              <div class="card">
                {pool || state || search ? (
                  <Empty command="weir gpus">No node matches these filters. This lists every GPU:</Empty>
                ) : (
                  <NoNodes />
                )}
              </div>
            )}
            <Groups nodes={items} />
            <Pager noun="nodes" parameter="offset" offset={offset} size={NODES_A_PAGE} total={total} />
          </>
        )}
      </Loaded>
    </>
  );
}
