// Speaks the agents' protocol to a real server, and runs nothing. Simulated GPUs report no load, and one
// machine cannot run a thousand agents.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import type { Socket } from "node:net";
import type { Cluster } from "./cluster";

const [TEXT, BINARY, PING, PONG] = [0x81, 0x82, 0x89, 0x8a];
const GPUS = [0, 1, 2, 3, 4, 5, 6, 7];

interface FromServer {
  welcome?: object;
  refused?: { reason: string };
  start?: { attempt: string; command: string[]; gpus?: { index: number }[] };
  stop?: { attempt: string };
}

export interface Settings {
  name: string;
  group?: string;
  joinToken?: string;
  model?: string;
  /** By the GPU's index. */
  faults?: Record<number, string>;
}

export class StandIn {
  /** By attempt. */
  private readonly running = new Map<string, { command: string[]; gpus: number[]; logged: number }>();
  private input = Buffer.alloc(0);

  private constructor(
    private readonly socket: Socket,
    readonly name: string,
  ) {}

  /** A node with eight GPUs, which is ready when this returns. */
  static async join(cluster: Cluster, settings: Settings): Promise<StandIn> {
    const { name, group = "default", model = "NVIDIA H100 80GB HBM3", faults = {} } = settings;
    const headers = {
      Connection: "Upgrade",
      Upgrade: "websocket",
      "Sec-WebSocket-Version": "13",
      "Sec-WebSocket-Key": randomBytes(16).toString("base64"),
      Authorization: `Bearer weir-node.${name}.${randomBytes(32).toString("hex")}`,
      "Weir-Join-Token": settings.joinToken ?? cluster.serverFile("join.token"),
    };
    const [, socket] = (await once(
      request(`${cluster.url}/weir/v1/agent`, { headers }).end(),
      "upgrade",
    )) as [unknown, Socket];
    const node = new StandIn(socket, name);
    cluster.onClose(() => node.fallSilent());
    socket.on("error", () => node.fallSilent());
    socket.on("data", (part) => node.take(part));
    const gpus = GPUS.map((index) => ({
      index,
      uuid: node.uuidOf(index),
      model,
      memory: "80Gi",
      fault: faults[index],
    }));
    node.send({
      hello: {
        protocol: 1,
        name,
        group,
        session: name,
        boot: name,
        inventory: { cpus: 96, memory: "1Ti", gpus },
      },
    });
    await once(socket, "welcome");
    return node;
  }

  fallSilent(): void {
    this.socket.destroy();
  }

  /** `loadOf` gives a held GPU's percent and GiB. */
  sample(loadOf: (command: string[], gpu: number) => [number, number]): void {
    const gpus = GPUS.map((gpu) => {
      const holder = [...this.running.values()].find((each) => each.gpus.includes(gpu));
      const [percent, gibibytes] = holder ? loadOf(holder.command, gpu) : [0, 0];
      return {
        uuid: this.uuidOf(gpu),
        utilization: Math.round(percent),
        memoryUsed: `${Math.round(gibibytes * 1024)}Mi`,
      };
    });
    this.send({ samples: { gpus, interval: "10m" } });
  }

  /** Adds to the log of each attempt. */
  print(text: string): void {
    for (const [attempt, state] of this.running) {
      const head = Buffer.alloc(16);
      head.writeBigInt64BE(BigInt(attempt));
      head.writeBigInt64BE(BigInt(state.logged), 8);
      state.logged += Buffer.byteLength(text);
      this.sendFrame(BINARY, Buffer.concat([head, Buffer.from(text)]));
    }
  }

  private uuidOf(gpu: number): string {
    return `GPU-${this.name}-${gpu}`;
  }

  private send(message: object): void {
    this.sendFrame(TEXT, Buffer.from(JSON.stringify(message)));
  }

  /** For less than 64 KiB. Its mask is zero. */
  private sendFrame(kind: number, payload: Buffer): void {
    const length =
      payload.length < 126 ? [0x80 | payload.length] : [0xfe, payload.length >> 8, payload.length & 0xff];
    if (!this.socket.destroyed)
      this.socket.write(Buffer.concat([Buffer.from([kind, ...length, 0, 0, 0, 0]), payload]));
  }

  private take(part: Buffer): void {
    this.input = Buffer.concat([this.input, part]);
    while (this.input.length >= 2) {
      const start = this.input[1] === 126 ? 4 : 2;
      if (this.input.length < start) return;
      const end = start + (start === 4 ? this.input.readUInt16BE(2) : this.input.readUInt8(1));
      if (this.input.length < end) return;
      const payload = this.input.subarray(start, end);
      if (this.input[0] === PING) this.sendFrame(PONG, payload);
      if (this.input[0] === TEXT) this.obey(JSON.parse(payload.toString()) as FromServer);
      this.input = this.input.subarray(end);
    }
  }

  private obey({ welcome, refused, start, stop }: FromServer): void {
    if (welcome) this.socket.emit("welcome");
    if (refused) this.socket.destroy(new Error(refused.reason));
    if (start) {
      this.running.set(start.attempt, {
        command: start.command,
        gpus: start.gpus?.map((gpu) => gpu.index) ?? [],
        logged: 0,
      });
      this.send({ started: { attempt: start.attempt } });
    }
    if (stop && this.running.delete(stop.attempt)) {
      this.send({ ended: { attempt: stop.attempt, outcome: { ending: "stopped", exitCode: 143 } } });
    }
  }
}
