import { jobPath } from "../api/client";
import type { GpuHolder, MappedGpu } from "../api/types";
import { bytesIn, GIB } from "../format";
import { GPU_STATES } from "../parts/gpuStates";
import { Icon } from "../parts/Icon";
import { Link } from "../parts/Link";
import { Meter } from "../parts/Meter";
import { Left } from "../parts/Text";

function Holder({ holder, isAlone }: { holder: GpuHolder; isAlone: boolean }) {
  const { job, user, workspace, displayName, expiresAt } = holder;
  if (job === null) return <p class="owner">{workspace}</p>;
  return (
    <>
      <p class="owner">
        <Link to={jobPath(job)} title={`Job ${job} ${displayName}, in ${workspace}`}>
          <b>{user}</b> #{job}
        </Link>
      </p>
      {isAlone && <p class="dim">{expiresAt ? <Left time={expiresAt} /> : "No time limit"}</p>}
    </>
  );
}

function Readings({ gpu: { utilization, memoryUsed, memory } }: { gpu: MappedGpu }) {
  if (utilization === null && memoryUsed === null) return <p class="readings dim">Not measured</p>;
  const used = memoryUsed === null ? null : bytesIn(memoryUsed);
  return (
    <dl class="readings">
      <dt>Load</dt>
      <dd>
        <Meter segments={[{ value: utilization ?? 0, fill: "own" }]} of={100} />
        {utilization === null ? "–" : `${utilization}%`}
      </dd>
      <dt>Mem</dt>
      <dd title={memory ? `of ${Math.round(bytesIn(memory) / GIB)} GiB` : undefined}>
        <Meter segments={[{ value: used ?? 0, fill: "own" }]} of={memory ? bytesIn(memory) : 0} />
        {used === null ? "–" : `${Math.round(used / GIB)}Gi`}
      </dd>
    </dl>
  );
}

export function GpuTile({ gpu }: { gpu: MappedGpu }) {
  const { label, icon } = GPU_STATES[gpu.state];
  return (
    <li class={`tile ${gpu.state}`} aria-label={`GPU ${gpu.index}`}>
      <p class="tile-head">
        <Icon name={icon} />
        {label}
        <span class="index">{gpu.index}</span>
      </p>
      {gpu.holders.map((holder, index) => (
        <Holder key={holder.job ?? index} holder={holder} isAlone={gpu.holders.length === 1} />
      ))}
      {gpu.inUse > 0 && gpu.inUse < 1 && <p class="dim">{Math.round(100 * gpu.inUse)}% is held</p>}
      {gpu.fault && (
        <p class="fault" title={gpu.fault}>
          {gpu.fault}
        </p>
      )}
      <Readings gpu={gpu} />
    </li>
  );
}
