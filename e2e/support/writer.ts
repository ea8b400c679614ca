import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { eventually } from "../lab/eventually.ts";
import type { Connection } from "./etcd.ts";
import { defer } from "./scope.ts";

// Benchmarks write more often, to measure pauses precisely. Scenarios run in parallel and cannot spare that CPU.
const period = process.env.VITEST ? 200 : 50;
const requestTimeout = 2000;

/** Writes one new key after another, without waiting for earlier ones, and records which were acknowledged. */
export class Writer {
  readonly prefix = `writer/${randomUUID().slice(0, 8)}/`;
  readonly acknowledged: string[] = [];
  /** When each of those was acknowledged, by `performance.now()`. */
  readonly times: number[] = [];
  readonly failures: string[] = [];
  /** The longest time between two acknowledgements, in ms. */
  longestPause = 0;

  private readonly connect: (timeout: number) => Promise<Connection>;
  private readonly pending = new Set<Promise<void>>();
  private readonly timer = setInterval(() => this.send(), period).unref();
  private connection: Promise<Connection> | undefined;
  private lastAcknowledged: number | undefined;
  private sent = 0;

  private constructor(connect: (timeout: number) => Promise<Connection>) {
    this.connect = connect;
  }

  /** Keeps trying, although nothing may take its writes yet. */
  static trying(connect: (timeout: number) => Promise<Connection>): Writer {
    const writer = new Writer(connect);
    defer(() => writer.stop());
    return writer;
  }

  static async start(connect: (timeout: number) => Promise<Connection>): Promise<Writer> {
    const writer = Writer.trying(connect);
    await writer.progress();
    return writer;
  }

  /** Waits for one more acknowledgement. */
  async progress(): Promise<void> {
    const before = this.acknowledged.length;
    await eventually(() => this.acknowledged.length > before, { interval: period });
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await Promise.all(this.pending);
    this.retire(this.connection, 0);
  }

  /** Stops, and resolves to the acknowledged keys that the cluster does not hold. */
  async lost(): Promise<string[]> {
    await this.stop();
    const stored = await eventually(async () => {
      using connection = await this.connect(10_000);
      return await connection.client.getAll().prefix(this.prefix).strings();
    });
    return this.acknowledged.filter((key) => stored[key] !== key);
  }

  /** Checks that writes still succeed, stops, and checks that none that was acknowledged is lost. */
  async verify(): Promise<void> {
    await this.progress();
    const lost = await this.lost();
    assert.equal(
      lost.length,
      0,
      `${lost.length} of ${this.acknowledged.length} acknowledged writes are lost, from ${lost[0]}`,
    );
  }

  private send(): void {
    const write = this.put(`${this.prefix}${this.sent++}`).finally(() => this.pending.delete(write));
    this.pending.add(write);
  }

  private async put(key: string): Promise<void> {
    const connection = (this.connection ??= this.connect(requestTimeout));
    try {
      await (await connection).client.put(key).value(key);
    } catch (error) {
      this.failures.push(String(error));
      // Reconnect as a real client would, so that the Service can pick another member.
      return this.retire(connection, requestTimeout);
    }
    const now = performance.now();
    this.longestPause = Math.max(this.longestPause, now - (this.lastAcknowledged ?? now));
    this.lastAcknowledged = now;
    this.acknowledged.push(key);
    this.times.push(now);
  }

  /** The delay lets the connection's other writes finish. */
  private retire(connection: Promise<Connection> | undefined, delay: number): void {
    if (connection !== this.connection) return;
    this.connection = undefined;
    connection?.then(
      (open) => setTimeout(() => open[Symbol.dispose](), delay),
      () => undefined,
    );
  }
}
