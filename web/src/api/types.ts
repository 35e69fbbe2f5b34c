// What the dashboard reads of the native API. /weir/v1/openapi.json describes each field.

export interface List<T> {
  items: T[];
}

export interface Window<T> extends List<T> {
  total: number;
}

export interface Resource<Spec, Status> {
  metadata: { name: string; description?: string };
  spec: Spec;
  status: Status;
}

export interface Cost {
  amount: string;
  currency: string;
}

export interface CostTotal extends Cost {
  basis: "cash" | "internal";
}

export interface CostLine extends CostTotal {
  name: string;
  expense: "work" | "boot" | "idle";
  gpuSeconds: number;
}

export interface CostReport extends List<CostLine> {
  totals: CostTotal[];
  forecast: CostTotal[];
  excludes: string[];
}

export interface DayCost extends List<CostLine> {
  day: string;
}

export interface BudgetOutlook {
  workspace: string;
  budget: Cost & { period: string };
  status: { spent: string; reserved: string; left: string; renewsAt: string };
  forecast: string;
}

export interface Login {
  user: string;
  admin: boolean;
  workspaces: { name: string; role: "viewer" | "editor" }[];
  limited: boolean;
  serverTime: string;
  csrfToken: string | null;
}

export interface Status {
  attention: string[];
  nodes: number;
  nodesReady: number;
  gpus: number;
  gpusInUse: number;
  simulatedGpus: number;
  jobsQueued: number;
  jobsRunning: number;
  costPerHour: CostTotal[];
}

export interface Gpus {
  model?: string;
  count?: number;
  share?: boolean;
}

export type GpuState = "inUse" | "idle" | "free" | "unavailable" | "faulty" | "unreachable";

export interface GpuHolder {
  workspace: string;
  job: string | null;
  user: string;
  displayName: string;
  expiresAt: string | null;
}

export interface MappedGpu {
  index: number;
  model: string;
  simulated: boolean;
  state: GpuState;
  fault: string;
  inUse: number;
  holders: GpuHolder[];
  utilization: number | null;
  memoryUsed: string | null;
  memory: string | null;
}

export interface MappedNode {
  name: string;
  state: string;
  message: string;
  nodeGroup: string;
  pools: string[];
  drainable: boolean;
  drained: boolean;
  pricePerHour: Cost | null;
  sampledAt: string | null;
  gpus: MappedGpu[];
}

export interface GpuMap extends Window<MappedNode> {
  counts: Record<GpuState, number>;
}

export interface MeasuredGpu {
  node: string;
  index: number;
  points: { at: string; utilization: number | null; memoryUsed: string | null }[];
}

export interface Quote {
  estimatedStart: string | null;
  estimateNote: string;
  rent: {
    startsIn: string;
    nodeGroup: string;
    instanceType: string;
    purchase: string;
    nodes: number;
    costPerHour: Cost;
    cost: Cost | null;
    overhead: Cost;
  } | null;
  rentsAt: string | null;
  rentNote: string;
}

export interface Explanation extends Quote {
  holders: {
    job: string | null;
    user: string;
    workspace: string;
    gpus: number;
    expectedEnd: string | null;
  }[];
  remedies: { change: string; estimatedStart: string }[];
}

export type JobState = "queued" | "starting" | "running" | "stopping" | "succeeded" | "failed" | "cancelled";
export type JobType = "command" | "lease";

export interface QueueEntry extends Quote {
  job: string;
  title: string;
  type: JobType;
  state: JobState;
  user: string;
  workspace: string;
  pool: string;
  priority: number;
  request: string;
  gpus: number;
  timeLimit: string | null;
  submittedAt: string;
  position: number | null;
  reason: string | null;
  message: string;
  nodes: string[];
  unreachable: boolean;
  assignedAt: string | null;
  expectedEnd: string | null;
}

/** What a job and a template both have. */
export interface JobSettings {
  pool?: string;
  gpus?: Gpus;
  nodes?: number;
  timeLimit?: string;
  priority?: number;
  image?: string;
}

export interface Attempt {
  number: number;
  nodes: string[];
  ranks: { node: string; gpuIndexes: number[] }[];
  assignedAt: string;
  endedAt: string | null;
  cause: string | null;
  preemption: { by: string } | null;
  exitCode: number | null;
  message: string;
  cost: Cost;
}

export type Job = Resource<
  JobSettings & {
    type: JobType;
    workspace: string;
    priority: number;
    command?: string[];
    displayName?: string;
    totalGpus?: number;
  },
  {
    state: JobState;
    reason: string | null;
    message: string;
    exitCode: number | null;
    user: string;
    submittedAt: string;
    estimatedStart: string | null;
    expiresAt: string | null;
    cost: Cost;
    attempts: Attempt[];
    array: Record<string, number> | null;
  }
>;

export type Template = Resource<JobSettings, unknown>;

export type Pool = Resource<
  { nodeGroups?: string[] },
  { gpus: number; gpusInUse: number; guaranteedGpus: number; jobsQueued: number; jobsRunning: number }
>;

export interface PoolUse {
  pool: string;
  guaranteedGpus: number;
  gpusInUse: number;
  gpusOverGuarantee: number;
}

export type Workspace = Resource<
  { maxGpus?: number; pools?: string[]; templates?: string[]; defaultTemplate?: string },
  { members: string[]; gpusInUse: number; jobsQueued: number; jobsRunning: number; pools: PoolUse[] }
>;

export interface Waits {
  workspace: string;
  overGpus: number | null;
  upToGpus: number | null;
  started: number;
  median: string | null;
  p90: string | null;
  waiting: number;
  waitingSince: string | null;
}

export type NodeGroup = Resource<
  { provider: string; maxNodes?: number },
  { state: string; desiredNodes: number; readyNodes: number; errors: string[] }
>;

export type Offer = Resource<
  {
    nodeGroup: string;
    instanceType: string;
    purchase: string;
    zone: string;
    gpus: Gpus;
    pricePerHour: string | null;
    currency: string;
  },
  { available: boolean | null; message: string }
>;
