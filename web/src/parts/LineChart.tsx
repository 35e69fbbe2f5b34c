import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { number } from "../format";
import { useStore } from "../store";
import { isDark } from "../theme";

const HEIGHT = 190;
/** So that lines differ in more than colour. */
const DASHES = [[], [7, 3], [2, 3], [9, 3, 2, 3]];

const BORDERS = ["solid", "dashed", "dotted", "double"];

export interface Line {
  label: string;
  /** Times in seconds, rising. A null is a gap. */
  points: [number, number | null][];
}

interface Props {
  /** What it shows, for those who cannot see it. */
  summary: string;
  lines: Line[];
  unit: string;
  top?: number;
}

function optionsFor(labels: string[], unit: string, top: number | undefined, width: number): uPlot.Options {
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = { stroke: colour("dim"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const withUnit = (value: number | null) => (value === null ? "–" : `${number(value)}${unit}`);
  const clock = (seconds: number, length: number) => new Date(seconds * 1000).toTimeString().slice(0, length);
  return {
    width,
    height: HEIGHT,
    padding: [10, 24, 0, 0],
    legend: { markers: { dash: (_plot, series) => BORDERS[(series - 1) % BORDERS.length] ?? "solid" } },
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _least, most) => [0, top ?? Math.max(most * 1.15, 1)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 80,
        values: (_plot, times, _axis, _space, step) =>
          times.map((time) =>
            step >= 86400
              ? new Date(time * 1000).toDateString().slice(4, 10)
              : clock(time, step < 60 ? 8 : 5),
          ),
      },
      { ...axis, size: 58, values: (_plot, values) => values.map(withUnit) },
    ],
    series: [
      { value: (_plot, time: number | null) => (time === null ? "–" : clock(time, 8)) },
      ...labels.map((label, index) => ({
        label,
        stroke: colour(`series-${index}`),
        dash: DASHES[index % DASHES.length],
        width: 1.75,
        points: { size: 4 },
        value: (_plot: uPlot, value: number | null) => withUnit(value),
      })),
    ],
  };
}

/** For one to eight lines. */
export function LineChart({ summary, lines, unit, top }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const dark = useStore(isDark);
  const labels = lines.map((line) => line.label).join("\n");

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const made = new uPlot(optionsFor(labels.split("\n"), unit, top, element.clientWidth), [], element);
    const resizer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizer.observe(element);
    plot.current = made;
    return () => {
      resizer.disconnect();
      made.destroy();
    };
  }, [labels, unit, top, dark]);

  useEffect(() => {
    plot.current?.setData(
      uPlot.join(lines.map(({ points }) => [points.map(([time]) => time), points.map(([, value]) => value)])),
    );
  });

  return <div ref={frame} class="line-chart" role="img" aria-label={summary} />;
}
