const CIRCLE = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2Z";

const PATHS = {
  gauge: "M3.2 13a6.2 6.2 0 1 1 9.6 0M8 9l2.8-3",
  tiles: "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
  list: "M2.5 4h11M2.5 8h8M2.5 12h5",
  people:
    "M6 3a2.2 2.2 0 1 0 0 4.4A2.2 2.2 0 0 0 6 3ZM2 13.5c0-4.5 8-4.5 8 0M11 3.3c2 .7 2 3.1 0 3.8M12 10.3c1.3.5 2 1.6 2 3.2",
  bars: "M3.5 13.5v-4M8 13.5v-11M12.5 13.5v-7",
  plus: "M8 3v10M3 8h10",
  contrast: `${CIRCLE}M8 2v12M10.5 3v10`,
  check: "M3 8.5l3.3 3.3L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  play: "M5 3.3v9.4L12.5 8Z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  clock: `${CIRCLE}M8 5v3.3l2 1.2`,
  ring: CIRCLE,
  barred: `${CIRCLE}M4 12l8-8`,
  warning: "M8 2.3 14.3 13.3H1.7ZM8 6.7v2.6M8 11.3v.1",
  question: "M5.3 5.5c0-3.8 7.2-3.3 4.9.9C9.5 7.6 8 7.7 8 10M8 13v.1",
};

export type IconName = keyof typeof PATHS;

/** It always stands beside words, or in a control that has a label. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
