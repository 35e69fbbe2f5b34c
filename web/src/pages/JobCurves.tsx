import { jobPath } from "../api/client";
import { useLive } from "../api/live";
import type { List, MeasuredGpu } from "../api/types";
import { bytesIn, counted, GIB, number, SECOND } from "../format";
import { Card, Empty, Loaded } from "../parts/Card";
import { type Line, LineChart } from "../parts/LineChart";

const MOST_LINES = 8;

type Point = MeasuredGpu["points"][number];

/** Where points are far further apart than most, nothing was measured, and no line may say otherwise. */
function withGaps(points: Line["points"]): Line["points"] {
  const steps = points.map(([time], index) => time - (points[index - 1]?.[0] ?? time));
  const usual = [...steps].sort((first, second) => first - second)[steps.length >> 1] ?? 0;
  return points.flatMap((point, index): Line["points"] =>
    (steps[index] ?? 0) > 3 * usual + 5 ? [[point[0] - 1, null], point] : [point],
  );
}

function Chart(props: {
  title: string;
  gpus: MeasuredGpu[];
  unit: string;
  top?: number;
  of: (point: Point) => number | null;
}) {
  const { title, gpus, unit, top, of } = props;
  const lines = gpus.map((gpu) => ({
    label: `GPU ${gpu.index}`,
    points: withGaps(gpu.points.map((point) => [Date.parse(point.at) / SECOND, of(point)])),
  }));
  const values = lines.flatMap((line) => line.points.flatMap(([, value]) => value ?? []));
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const summary = values.length
    ? `mean ${number(Math.round(mean))}${unit}, peak ${number(Math.round(Math.max(...values)))}${unit}`
    : "not measured";
  return (
    <div>
      <h3>
        {title} <span class="dim">{summary}</span>
      </h3>
      <LineChart summary={`${title}: ${summary}`} lines={lines} unit={unit} top={top} />
    </div>
  );
}

function Charts({ gpus }: { gpus: MeasuredGpu[] }) {
  if (gpus.length === 0) {
    return (
      <Empty command="weir gpus">
        Nothing has been measured of these GPUs since the server started. Simulated GPUs, MIG devices and an
        engine&rsquo;s report no load. This shows which do:
      </Empty>
    );
  }
  const shown = gpus.slice(0, MOST_LINES);
  return (
    <>
      {gpus.length > shown.length && (
        <p class="dim">
          The first {shown.length} of {counted(gpus.length, "GPU")}.
        </p>
      )}
      <div class="halves">
        <Chart title="Load" gpus={shown} unit="%" top={100} of={(point) => point.utilization} />
        <Chart
          title="Memory"
          gpus={shown}
          unit="Gi"
          of={({ memoryUsed }) => (memoryUsed === null ? null : bytesIn(memoryUsed) / GIB)}
        />
      </div>
    </>
  );
}

export function JobCurves({ job, attempt, node }: { job: string; attempt: number; node: string }) {
  const curves = useLive<List<MeasuredGpu>>(`${jobPath(job)}/gpus?attempt=${attempt}`, 4 * SECOND);
  return (
    <Card title={`GPUs on ${node}`}>
      <Loaded live={curves}>
        {({ items }) => <Charts gpus={items.filter((gpu) => gpu.node === node)} />}
      </Loaded>
    </Card>
  );
}
