import { words } from "../format";
import { Icon, type IconName } from "./Icon";

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";

/** Of jobs, nodes and node groups. Any other state is one that is on its way somewhere. */
const LOOKS: Record<string, [Tone, IconName]> = {
  running: ["busy", "play"],
  succeeded: ["good", "check"],
  ready: ["good", "check"],
  active: ["good", "check"],
  cancelled: ["plain", "barred"],
  suspended: ["plain", "barred"],
  draining: ["warn", "barred"],
  stopping: ["warn", "barred"],
  terminating: ["warn", "barred"],
  paused: ["warn", "pause"],
  unreachable: ["bad", "question"],
  failed: ["bad", "cross"],
  createFailed: ["bad", "cross"],
  updateFailed: ["bad", "cross"],
  deleteFailed: ["bad", "cross"],
};

export function Badge({ tone, icon, children }: { tone: Tone; icon: IconName; children: string }) {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: string }) {
  const [tone, icon] = LOOKS[state] ?? ["plain", "clock"];
  return (
    <Badge tone={tone} icon={icon}>
      {words(state)}
    </Badge>
  );
}
