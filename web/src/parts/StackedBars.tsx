import { Legend } from "./Meter";

export interface Series {
  label: string;
  fill: string;
  /** One for each bar. */
  values: number[];
}

/** At least `most`, and with round quarters. */
function roundTop(most: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 0.04)));
  return power * ([1, 1.2, 1.6, 2, 2.8, 4, 6, 8].find((step) => step * power >= Math.max(most, 0.04)) ?? 10);
}

export function StackedBars(props: { labels: string[]; series: Series[]; say: (value: number) => string }) {
  const { labels, series, say } = props;
  const totalOf = (bar: number) => series.reduce((sum, each) => sum + (each.values[bar] ?? 0), 0);
  const top = roundTop(Math.max(...labels.map((_, bar) => totalOf(bar))));
  const describe = (label: string, bar: number) =>
    [
      `${label}: ${say(totalOf(bar))}`,
      ...series.flatMap((each) => (each.values[bar] ? `${each.label} ${say(each.values[bar])}` : [])),
    ].join("\n");
  return (
    <>
      <div class="bars">
        <div class="scale" aria-hidden="true">
          {[4, 3, 2, 1, 0].map((quarter) => (
            <span key={quarter}>{say((top * quarter) / 4).replace(/\.00$/, "")}</span>
          ))}
        </div>
        <div class="plot">
          {labels.map((label, bar) => (
            <div key={label} class="bar" role="img" title={describe(label, bar)}>
              {series.map(
                ({ fill, values }) =>
                  !!values[bar] && (
                    <span
                      key={fill}
                      class={`fill ${fill}`}
                      style={{ height: `${(100 * values[bar]) / top}%` }}
                    />
                  ),
              )}
              {bar % 7 === 0 && <span class="tick">{label}</span>}
            </div>
          ))}
        </div>
      </div>
      <Legend entries={series.map(({ fill, label }) => [fill, label])} />
    </>
  );
}
