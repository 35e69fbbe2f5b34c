// Runs the real programs in a folder of their own, on loopback. The working directory must be web/.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const WEIR = resolve(process.env.WEIR_BIN_DIR ?? "../build/release", "weir");
const PATIENCE = 60_000;

export async function waitUntil(condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`never held: ${condition.toString()}`);
    await sleep(50);
  }
}

export const resource = (kind: string, name: string, spec: object = {}) => ({
  apiVersion: "weir/v1",
  kind,
  metadata: name ? { name } : {},
  spec,
});

async function end(child: ChildProcess): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill("SIGKILL");
  await once(child, "exit");
}

/** The state directories of agents. */
function nodesUnder(folder: string): string[] {
  if (existsSync(join(folder, "attempts")) && existsSync(join(folder, "lock"))) return [folder];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? nodesUnder(join(folder, entry.name)) : [],
  );
}

/** The local provider's group `rented`, whose one instance type is `big`. */
export function rentedGroup(
  gpus: { model: string; count: number },
  pricePerHour: string,
  settings: object = {},
) {
  const type = { name: "big", gpus, cpus: 8, memory: "32Gi", pricePerHour };
  return resource("NodeGroup", "rented", { provider: "local", instanceTypes: [type], ...settings });
}

/** Runs commands and makes requests with one key. */
export class User {
  constructor(
    private readonly cluster: Cluster,
    readonly key: string,
  ) {}

  /** Gives what it prints, and fails if it does. */
  async weir(...words: string[]): Promise<string> {
    const { root, url, environment } = this.cluster;
    const env = { ...environment, WEIR_URL: url, WEIR_TOKEN: this.key };
    return (await promisify(execFile)(WEIR, words, { cwd: root, env })).stdout.trim();
  }

  /** A request with a body is a POST. */
  async api<T>(path: string, body?: object): Promise<T> {
    const response = await fetch(`${this.cluster.url}/weir/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${this.key}` },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }

  async apply(...resources: object[]): Promise<void> {
    await this.api("apply", { files: [{ name: "test", text: JSON.stringify({ items: resources }) }] });
  }

  /** Gives the id. */
  async submit(spec: object): Promise<string> {
    const command = "type" in spec ? {} : { command: ["sleep", "infinity"] };
    return (
      await this.api<{ metadata: { name: string } }>("jobs", resource("Job", "", { ...command, ...spec }))
    ).metadata.name;
  }

  async stateOf(job: string): Promise<string> {
    return (await this.api<{ status: { state: string } }>(`jobs/${job}`)).status.state;
  }

  async start(spec: object): Promise<string> {
    const job = await this.submit(spec);
    await waitUntil(async () => (await this.stateOf(job)) === "running").catch(async () => {
      throw new Error(await this.weir("why", job));
    });
    return job;
  }
}

export class Cluster {
  readonly root = mkdtempSync(join(tmpdir(), "weir-dashboard-"));
  readonly environment = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", HOME: this.root };
  url = "http://127.0.0.1:0";
  private server?: ChildProcess;
  private readonly children: ChildProcess[] = [];
  private readonly cleanups: (() => void)[] = [];

  get admin(): User {
    return new User(this, this.serverFile("admin.token"));
  }

  serverFile(name: string): string {
    return readFileSync(join(this.root, "server", name), "utf8").trim();
  }

  /** A server that is started again keeps its port. */
  async startServer(): Promise<void> {
    this.server = await this.spawn(
      "serves at",
      "server",
      "--state-dir",
      "server",
      "--listen",
      new URL(this.url).host,
    );
    this.url = this.serverFile("server.url");
  }

  async killServer(): Promise<void> {
    if (this.server) await end(this.server);
  }

  /** Its connections stay open, and nothing answers on them. */
  freezeServer(): void {
    this.server?.kill("SIGSTOP");
  }

  /** A real agent, with eight simulated GPUs. */
  async startAgent(name: string): Promise<void> {
    const joining = ["--server", this.url, "--join-token-file", "server/join.token", "--name", name];
    await this.spawn(
      "connected to",
      "agent",
      "--state-dir",
      name,
      ...joining,
      "--simulate-gpus",
      "h100:8",
      "--cpus",
      "16",
      "--memory",
      "64Gi",
    );
  }

  /** `roles` are by workspace. */
  async addUser(name: string, roles: Record<string, "viewer" | "editor">): Promise<User> {
    const workspaces = Object.entries(roles).map(([workspace, role]) => ({ name: workspace, role }));
    await this.admin.apply(resource("User", name, { unixAccount: userInfo().username, workspaces }));
    return new User(this, await this.admin.weir("key", "create", "--user", name));
  }

  onClose(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  /** Jobs and rented nodes outlive the server and their agents, so each node is halted too. */
  async close(): Promise<void> {
    for (const cleanup of this.cleanups) cleanup();
    await Promise.all(this.children.map(end));
    for (const node of nodesUnder(this.root)) await this.admin.weir("halt", "--state-dir", node);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  private async spawn(readyText: string, ...words: string[]): Promise<ChildProcess> {
    const child = spawn(WEIR, words, { cwd: this.root, env: this.environment });
    this.children.push(child);
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (part: Buffer) => {
        if (!output.includes(readyText)) output += part.toString();
      });
    }
    await once(child, "spawn");
    await waitUntil(() => child.exitCode !== null || output.includes(readyText));
    if (child.exitCode !== null) throw new Error(output);
    return child;
  }
}

export async function withCluster<T>(work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = new Cluster();
  try {
    await cluster.startServer();
    return await work(cluster);
  } finally {
    await cluster.close();
  }
}
