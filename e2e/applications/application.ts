import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Json } from "../lab/api.ts";
import { defer, eventually } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";
import { Client } from "./client.ts";
import { gateway, grpc } from "./transports.ts";
import { type Files, filesOf } from "./verbs.ts";

const putPeriod = process.env.VITEST ? 200 : 50;
const [leaseCount, leaseSeconds, timeout] = [5, 5, 2000];
const transports = { grpc, gateway };

/**
 * An application with an EtcdUser of its own. It puts keys, watches them, and keeps leases of 5 s alive. It follows its
 * Secret, resumes a broken watch, and never repeats a put.
 */
export class Application {
  readonly name: keyof typeof transports;
  readonly failures: string[] = [];
  sent = 0;

  private readonly stopping = new AbortController();
  private readonly loops: Promise<void>[] = [];
  private readonly acknowledged = new Set<number>();
  private readonly watched = new Set<number>();
  private readonly leases: string[] = [];
  private client: Client;
  private files: Files;

  private constructor(name: keyof typeof transports, files: Files, client: Client) {
    this.name = name;
    this.files = files;
    this.client = client;
  }

  /** Its EtcdUser has the transport's name, and the prefix `/<name>/`. */
  static async start(ns: Objects, name: keyof typeof transports) {
    const files = await filesOf(ns, name);
    const application = new Application(name, files, await Client.open(transports[name], files, timeout));
    defer(() => application.stop());
    await application.begin(ns);
    return application;
  }

  /** Stops, and says what went wrong. */
  async finish(): Promise<{ failedPuts: string[]; missedEvents: number; lostLeases: number }> {
    const due = [...this.acknowledged];
    const missed = () => due.filter((revision) => !this.watched.has(revision)).length;
    await eventually(() => missed() === 0, { timeout: 15_000 }).catch(() => undefined);
    const held = await eventually(() => Promise.all(this.leases.map((id) => this.client.has(this.key(id)))));
    await this.stop();
    return { failedPuts: this.failures, missedEvents: missed(), lostLeases: held.filter((is) => !is).length };
  }

  private async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.loops);
    this.client[Symbol.dispose]();
  }

  private key(name: string): string {
    return `/${this.name}/${name}`;
  }

  private async begin(ns: Objects): Promise<void> {
    const { header } = await eventually(() => this.client.put(this.key("first")));
    this.watched.add(Number(header.revision));
    this.repeat(100, () => this.watch());
    this.repeat(1000, () => this.follow(ns));
    for (let count = 0; count < leaseCount; count++) {
      const { ID } = await this.client.send("grant", { TTL: leaseSeconds });
      await this.client.send("put", { key: Buffer.from(this.key(ID)), lease: ID });
      this.leases.push(ID);
      this.repeat(500, () => this.keepAlive(ID));
    }
    this.repeat(putPeriod, async () => void this.put());
  }

  private repeat(pause: number, work: () => Promise<void>): void {
    const loop = async () => {
      while (!this.stopping.signal.aborted) {
        await work().catch(() => undefined);
        await sleep(pause);
      }
    };
    this.loops.push(loop());
  }

  private async put(): Promise<void> {
    try {
      this.acknowledged.add(Number((await this.client.put(this.key(`put-${this.sent++ % 100}`))).header.revision));
    } catch (error) {
      if (!this.stopping.signal.aborted) this.failures.push(`${new Date().toISOString()} ${String(error)}`);
    }
  }

  private async watch(): Promise<void> {
    const range = { key: Buffer.from(this.key("")), range_end: Buffer.from(`/${this.name}0`) };
    const request = { create_request: { ...range, start_revision: Math.max(...this.watched) + 1 } };
    for await (const { events = [] } of this.client.stream("watch", request, this.stopping.signal))
      for (const { kv } of events as Json[]) this.watched.add(Number(kv.mod_revision));
  }

  /** Like Go's client, it renews after a third of the TTL, and tries again every 500 ms. */
  private async keepAlive(ID: string): Promise<void> {
    for await (const _answer of this.client.stream("keepAlive", { ID }, AbortSignal.timeout(1000 * leaseSeconds)))
      break;
    await sleep((1000 * leaseSeconds) / 3 - 500);
  }

  private async follow(ns: Objects): Promise<void> {
    const files = await filesOf(ns, this.name);
    if (isDeepStrictEqual(files, this.files)) return;
    const old = this.client;
    [this.client, this.files] = [await Client.open(transports[this.name], files, timeout), files];
    setTimeout(() => old[Symbol.dispose](), 2 * timeout).unref();
  }
}
