import type { ComponentChildren } from "preact";
import { setQuery } from "../address";
import { number } from "../format";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** A number is set to the right. What is wide, or actions, take a whole line on a phone. */
  kind?: "number" | "wide" | "actions";
  /** What a wide screen shows instead of the title. */
  head?: ComponentChildren;
  width?: string;
}

/** On a phone each row becomes a block, and each cell carries its column's title. */
export function Table<T>(props: { rows: T[]; keyOf: (row: T) => string; columns: (Column<T> | false)[] }) {
  const columns = props.columns.filter((column) => column !== false);
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind, head, width }) => (
            <th key={title} scope="col" class={kind} style={{ width }}>
              <span class={head || kind === "actions" ? "unseen" : undefined}>{title}</span>
              {head}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map((row) => (
          <tr key={props.keyOf(row)}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind} data-title={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Keeps its offset in the address, as `parameter`. */
export function Pager(props: {
  noun: string;
  parameter: string;
  offset: number;
  size: number;
  total: number;
}) {
  const { noun, parameter, offset, size, total } = props;
  if (offset === 0 && total <= size) return null;
  const last = Math.max(Math.ceil(total / size) - 1, 0) * size;
  // A button that is disabled outright would drop the keyboard's focus.
  const step = (label: string, to: number) => (
    <button aria-disabled={to === offset} onClick={() => setQuery({ [parameter]: to || undefined })}>
      {label}
    </button>
  );
  return (
    <nav class="pager" aria-label={`Pages of ${noun}`}>
      <span class="dim">
        {offset < total ? `${number(offset + 1)}–${number(Math.min(offset + size, total))}` : "None"} of{" "}
        {number(total)} {noun}
      </span>
      {step("First", 0)}
      {step("Previous", Math.min(Math.max(offset - size, 0), last))}
      {step("Next", Math.min(offset + size, last))}
      {step("Last", last)}
    </nav>
  );
}
