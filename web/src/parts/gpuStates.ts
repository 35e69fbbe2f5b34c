import type { GpuState } from "../api/types";
import type { IconName } from "./Icon";

/** In the order in which they are shown. Each state is also the name of a fill. */
export const GPU_STATES: Record<GpuState, { label: string; icon: IconName }> = {
  inUse: { label: "Busy", icon: "play" },
  idle: { label: "Held, idle", icon: "pause" },
  free: { label: "Free", icon: "ring" },
  unavailable: { label: "Unavailable", icon: "barred" },
  faulty: { label: "Faulty", icon: "warning" },
  unreachable: { label: "Unreachable", icon: "question" },
};

export const ALL_GPU_STATES = Object.keys(GPU_STATES) as GpuState[];
