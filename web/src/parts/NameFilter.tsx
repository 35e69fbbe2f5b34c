import { useLive } from "../api/live";
import type { List, Pool, Workspace } from "../api/types";
import { SECOND } from "../format";
import { Choice } from "./Fields";

/** A choice of one pool or workspace, or all. */
export function NameFilter(props: {
  of: "Pool" | "Workspace";
  value: string;
  onChange: (name: string) => void;
}) {
  const { of, ...binding } = props;
  const all = useLive<List<Pool | Workspace>>(`${of.toLowerCase()}s`, 8 * SECOND).data?.items ?? [];
  return <Choice label={of} options={[["", "All"], ...all.map((each) => each.metadata.name)]} {...binding} />;
}
