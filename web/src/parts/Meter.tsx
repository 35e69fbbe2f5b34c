export interface Segment {
  value: number;
  /** One of the style sheet's fills, each of which has a pattern as well as a colour. */
  fill: string;
}

/** A picture of numbers that stand beside it. */
export function Meter({ segments, of, mark }: { segments: Segment[]; of: number; mark?: number }) {
  const percent = (value: number) => `${of > 0 ? Math.min((100 * value) / of, 100) : 0}%`;
  return (
    <span class="meter" aria-hidden="true">
      {segments.map(
        ({ value, fill }) =>
          value > 0 && <span key={fill} class={`fill ${fill}`} style={{ width: percent(value) }} />,
      )}
      {mark !== undefined && <span class="mark" style={{ left: percent(mark) }} />}
    </span>
  );
}

export function Legend({ entries }: { entries: [fill: string, label: string][] }) {
  return (
    <ul class="legend">
      {entries.map(([fill, label]) => (
        <li key={fill}>
          <span class={`swatch fill ${fill}`} />
          {label}
        </li>
      ))}
    </ul>
  );
}
