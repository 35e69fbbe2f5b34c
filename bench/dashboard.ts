// Measures how soon each page of the dashboard is usable, on a real server with 10,000 GPUs and 100,000 waiting
// jobs. Run it with `npm --prefix web run bench`.

import { cpus, loadavg } from "node:os";
import { type Browser, launch } from "../web/tests/support/browser";
import { type Cluster, resource, type User, waitUntil, withCluster } from "../web/tests/support/cluster";
import { StandIn } from "../web/tests/support/standIn";

const NODES = 1250;
const WAITING = 100_000;
const WORKSPACES = 20;
const USERS = 200;
const BATCH = 500;
const LOADS = 9;
const SAMPLE_EVERY = 10_000;
const ROUTES = ["status", "gpus", "queue/waiting", "queue/running", "workspaces", "waits", "cost/days"];

interface Status {
  gpus: number;
  gpusInUse: number;
  jobsQueued: number;
  jobsRunning: number;
}

/** Each is a submission of its own, which is the most work for the server. */
function job(number: number): object {
  const spec = {
    displayName: `run-${number}`,
    command: ["python", "train.py"],
    gpus: { count: [1, 1, 2, 4, 8][number % 5] },
    priority: [50, 101, 200][number % 3],
    timeLimit: number % 2 ? `${2 + (number % 23)}h` : undefined,
    mayPreempt: false,
  };
  return resource("Job", "", spec);
}

async function fill(cluster: Cluster): Promise<Status> {
  const { admin } = cluster;
  const type = {
    name: "h100-x8",
    gpus: { model: "h100", count: 8 },
    cpus: 96,
    memory: "1Ti",
    pricePerHour: "12",
  };
  const teams = Array.from({ length: WORKSPACES }, (_, index) => `team-${index}`);
  await admin.apply(
    resource("NodeGroup", "default", { provider: "static", instanceTypes: [type] }),
    ...teams.map((name) => resource("Workspace", name, { budget: { amount: "10000" } })),
  );
  const users: User[] = [];
  for (let index = 0; index < USERS; ++index)
    users.push(await cluster.addUser(`user-${index}`, { [`team-${index % WORKSPACES}`]: "editor" }));

  const nodes: StandIn[] = [];
  for (let index = 0; index < NODES; ++index)
    nodes.push(await StandIn.join(cluster, { name: `node-${index}` }));
  let turn = 0;
  const sampler = setInterval(
    () => nodes[turn++ % NODES]?.sample(() => [100 * Math.random(), 60]),
    SAMPLE_EVERY / NODES,
  );
  cluster.onClose(() => clearInterval(sampler));

  for (let batch = 0; ; ++batch) {
    const status = await admin.api<Status>("status");
    const count = Math.min(BATCH, WAITING - status.jobsQueued);
    if (count <= 0) return status;
    await users[batch % USERS]?.apply(
      ...Array.from({ length: count }, (_, index) => job(batch * BATCH + index)),
    );
  }
}

/** From the start of the navigation until a frame is drawn in which `selector` matches. */
async function millisecondsToLoad(
  browser: Browser,
  cluster: Cluster,
  address: string,
  selector: string,
): Promise<number> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  // Signing in this way leaves the browser's cache empty.
  const { code } = await cluster.admin.api<{ code: string }>("login/link", {});
  const reply = await page.request.post(`${cluster.url}/weir/v1/login`, {
    data: { code },
    headers: { Origin: cluster.url },
  });
  const { csrfToken } = (await reply.json()) as { csrfToken: string };
  await page.addInitScript((token) => localStorage.setItem("weir.csrfToken:/", token), csrfToken);

  await page.goto(cluster.url + address, { waitUntil: "commit" });
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  const elapsed = await page.evaluate(
    () =>
      new Promise<number>((resolve) =>
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))),
      ),
  );
  await page.close();
  return elapsed;
}

async function report(name: string, measure: () => Promise<number>): Promise<void> {
  const times: number[] = [];
  while (times.length < LOADS) times.push(Math.round(await measure()));
  times.sort((first, second) => first - second);
  console.log(
    `  ${name.padEnd(32)}${String(times[LOADS >> 1]).padStart(6)}  (${Math.min(...times)} to ${Math.max(...times)})`,
  );
}

await withCluster(async (cluster) => {
  const { gpus, gpusInUse, jobsQueued, jobsRunning } = await fill(cluster);
  const firstOf = async (list: string) =>
    (await cluster.admin.api<{ items: { job: string; estimateNote: string }[] }>(`queue/${list}?limit=1`))
      .items[0];
  await waitUntil(async () => (await firstOf("waiting"))?.estimateNote !== "it is being worked out");
  const waiting = `/jobs/${(await firstOf("waiting"))?.job ?? ""}`;
  const whole = (selector: string) => `main:not(:has([aria-busy])) ${selector}`;
  const pages: [string, string, string][] = [
    ["Overview", "/", whole("tbody tr")],
    ["GPUs", "/gpus", whole(".tile")],
    ["Queue", "/queue", whole(".track")],
    ["Queue, its last page", `/queue?offset=${WAITING - 20}`, whole(".track")],
    ["Queue, searched by name", "/queue?search=run-99", whole(".track")],
    ["A running job", `/jobs/${(await firstOf("running"))?.job ?? ""}`, whole(".log")],
    ["A waiting job: reason, actions", waiting, ".facts"],
    ["  with holders and remedies", waiting, whole(".choices")],
    ["Request GPUs: the form", "/request", "form"],
    ["  with its quote", "/request", whole(".choices")],
    ["Workspaces", "/workspaces", whole("tbody tr")],
    ["Cost", "/cost", "main:not(:has([aria-busy])):has(.node) .bar"],
  ];

  const browser = await launch();
  console.log(`${gpus} GPUs, ${gpusInUse} in use; ${jobsRunning} jobs run and ${jobsQueued} wait.`);
  console.log(
    `Chromium ${browser.version()}, ${cpus().length} CPUs, load ${loadavg()[0]?.toFixed(2) ?? ""}.`,
  );
  console.log(`Milliseconds until usable: the median of ${LOADS} loads, and their range.`);
  for (const [name, address, selector] of pages)
    await report(name, () => millisecondsToLoad(browser, cluster, address, selector));
  await browser.close();

  console.log("Milliseconds for a reply.");
  for (const path of ROUTES) {
    await report(path, async () => {
      const start = performance.now();
      await cluster.admin.api(path);
      return performance.now() - start;
    });
  }
});
