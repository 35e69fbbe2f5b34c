// A small cluster with something of everything, for tests and screenshots. Its names, loads and prices are
// made up.

import { type Cluster, resource, type User, waitUntil } from "./cluster";
import { StandIn } from "./standIn";

const shape = (model: string, count: number) => ({
  gpus: { model, count },
  cpus: 12 * count,
  memory: `${128 * count}Gi`,
});

const workspace = (name: string, guaranteedGpus: number, budget: string) =>
  resource("Workspace", name, {
    defaultPool: "training",
    quotas: [{ pool: "training", guaranteedGpus }],
    budget: { amount: budget },
  });

const CONFIGURATION = [
  resource("NodeGroup", "basement", {
    provider: "static",
    instanceTypes: [{ name: "h100-x8", ...shape("h100", 8), pricePerHour: "12" }],
  }),
  resource("NodeGroup", "lab", {
    provider: "static",
    minNodes: 2,
    instanceTypes: [{ name: "a100-x8", ...shape("a100", 8), pricePerHour: "6" }],
  }),
  resource("NodeGroup", "on-demand", {
    provider: "local",
    maxNodes: 2,
    instanceTypes: [
      { name: "h100-x4", ...shape("h100", 4), pricePerHour: "13.20" },
      { name: "h100-x8", ...shape("h100", 8), pricePerHour: "24.00" },
    ],
  }),
  resource("Pool", "training", { nodeGroups: ["basement", "on-demand"], burstAfter: "12h" }),
  resource("Pool", "interactive", { nodeGroups: ["lab"] }),
  workspace("vision", 16, "6000"),
  workspace("language", 16, "9000"),
  workspace("robotics", 4, "1500"),
  resource("Template", "notebook", { pool: "interactive", gpus: { count: 1 }, timeLimit: "4h" }),
];

function train(name: string, count: number, timeLimit: string, more: object = {}): object {
  return {
    displayName: name,
    command: ["python", "train.py", "--config", `${name}.yaml`],
    gpus: { count },
    timeLimit,
    ...more,
  };
}

const lease = (name: string, count: number, timeLimit: string) => ({
  type: "lease",
  displayName: name,
  pool: "interactive",
  gpus: { count },
  timeLimit,
});

/** A rented node has a real agent, which really runs the command. */
const RENTED = { burstAfter: "0", nodeGroup: "on-demand", command: ["sleep", "infinity"] };

export interface Busy {
  /** It runs on two nodes. */
  gang: string;
  waiting: string;
  /** Has each node report its load, and each job print a line. Leases are idle. */
  step: () => void;
}

async function joinNodes(cluster: Cluster): Promise<StandIn[]> {
  const nodes = [];
  const basement = {
    group: "basement",
    joinToken: await cluster.admin.weir("join-token", "create", "basement"),
  };
  const lab = {
    group: "lab",
    joinToken: await cluster.admin.weir("join-token", "create", "lab"),
    model: "NVIDIA A100-SXM4-80GB",
  };
  for (const number of [1, 2, 3, 4, 5]) {
    const faults = number === 1 ? { 5: "it has 2 uncorrectable ECC errors" } : undefined;
    nodes.push(await StandIn.join(cluster, { name: `gpu-0${number}`, ...basement, faults }));
  }
  for (const name of ["lab-1", "lab-2"]) nodes.push(await StandIn.join(cluster, { name, ...lab }));
  return nodes;
}

export async function makeBusy(cluster: Cluster): Promise<Busy> {
  await cluster.admin.apply(...CONFIGURATION);
  const nodes = await joinNodes(cluster);
  const editor = (name: string, of: string): Promise<User> => cluster.addUser(name, { [of]: "editor" });
  const [ada, grace, alan, mei] = [
    await editor("ada", "vision"),
    await editor("grace", "language"),
    await editor("alan", "robotics"),
    await editor("mei", "vision"),
  ];

  const gang = await grace.start(train("pretrain-7b", 8, "9h", { nodes: 2 }));
  await ada.start(train("vit-large", 8, "5h"));
  await alan.start(train("grasp-policy", 4, "90m"));
  await mei.start({ ...lease("debugging", 2, "3h"), pool: "training" });
  await alan.start(train("sim-to-real", 4, "7h"));
  await mei.start(train("segmenter", 2, "2h30m"));
  await ada.start(lease("notebook", 1, "4h"));
  await grace.start(train("eval-suite", 4, "1h", { pool: "interactive" }));
  await alan.start(train("replay", 8, "6h", { pool: "interactive" }));
  await grace.start(train("distil", 4, "3h", RENTED));
  const waiting = await ada.submit(train("diffusion-xl", 8, "4h", { priority: 120, mayPreempt: false }));
  await mei.start(train("smoke-test", 2, "20m"));
  await grace.submit(train("finetune-70b", 8, "8h", { nodes: 2 }));
  await mei.submit(train("lr-sweep", 4, "45m", { array: "0-2" }));
  await alan.submit(lease("profiling", 8, "2h"));
  await grace.submit(train("report", 1, "10m", { afterOk: [gang] }));
  nodes.at(-1)?.fallSilent();
  await waitUntil(
    async () =>
      (await ada.api<{ status: { estimatedStart: unknown } }>(`jobs/${waiting}`)).status.estimatedStart !==
      null,
  );

  let steps = 0;
  const step = () => {
    ++steps;
    for (const node of nodes) {
      node.sample((command, gpu) => {
        if (command[0] !== "python") return [0, 3];
        const seed = command.join().length;
        const isSaving = (steps + seed) % 37 < 2;
        return [
          (isSaving ? 35 : 80 + (seed % 13)) + 5 * Math.sin(steps / 3 + gpu),
          Math.min(12 * steps, 45 + ((7 * seed) % 28)) + gpu / 2,
        ];
      });
      node.print(`step ${100 * steps}  loss ${(2 + 6 / Math.sqrt(steps)).toFixed(4)}  lr 3.0e-04\n`);
    }
  };
  step();
  return { gang, waiting, step };
}

/** Of each page, by a name for it. */
export const addressesIn = ({ gang, waiting }: Busy) => ({
  overview: "/",
  gpus: "/gpus",
  queue: "/queue",
  job: `/jobs/${gang}`,
  "waiting-job": `/jobs/${waiting}`,
  request: "/request?workspace=vision&count=8&timeLimit=4h",
  workspaces: "/workspaces",
  cost: "/cost",
});
