/** Posts Events in the background. Repeats become a count, and a noisy object can neither flood nor block. */
import { randomBytes } from "node:crypto";
import type { Logger } from "pino";
import type { KubeClient } from "./kube/client.ts";
import { isNotFound, messageOf } from "./kube/errors.ts";
import { keyOf, type KubeEvent, type KubeObject } from "./kube/objects.ts";
import { events } from "./kube/resources.ts";
import { sleep } from "./time.ts";

export interface Occurrence {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

interface Series {
  event: KubeEvent & { count: number };
  posted: boolean;
}

const longestMessage = 1024;
/** A token bucket for each object: how many Events it may post at once, and the milliseconds to earn one more. */
const burst = 50;
const refill = 5000;
/** How many series, budgets and unsent Events are kept. */
const capacity = 2048;
const pauseBetweenPosts = 10;

export class Recorder {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #source: { component: string; host: string };
  readonly #series = new Map<string, Series>();
  readonly #budgets = new Map<string, { tokens: number; at: number }>();
  readonly #unsent = new Set<Series>();
  #sending?: Promise<void>;
  #reported?: string;

  constructor(client: KubeClient, log: Logger, source: { component: string; host: string }) {
    this.#client = client;
    this.#log = log;
    this.#source = source;
  }

  record(object: KubeObject, occurrence: Occurrence): void {
    // An Event about an Event would feed any handler that watches them.
    if (object.kind === "Event") return;
    const { type, reason } = occurrence;
    const message = shortened(occurrence.message);
    const subject = object.metadata.uid ?? keyOf(object.metadata);
    const key = [subject, type, reason, message].join("\n");
    const series = this.#series.get(key) ?? { event: this.#draft(object, { type, reason, message }), posted: false };
    keepRecent(this.#series, key, series);
    series.event.count++;
    series.event.lastTimestamp = now();
    if (this.#unsent.has(series) || this.#unsent.size >= capacity || !this.#takeToken(subject, series.posted)) return;
    this.#unsent.add(series);
    this.#sending ??= this.#send();
  }

  /** Resolves when nothing is left to post. */
  async flushed(): Promise<void> {
    await this.#sending;
  }

  #draft(
    { apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject,
    occurrence: Occurrence,
  ): Series["event"] {
    const prefix = name.slice(0, 200).replace(/[.-]+$/, "");
    return {
      metadata: { name: `${prefix}.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      ...occurrence,
      source: { component: this.#source.component },
      reportingComponent: this.#source.component,
      reportingInstance: this.#source.host,
      firstTimestamp: now(),
      count: 0,
    };
  }

  /** Takes a token. Repeats may use only the top fifth of the bucket, so that new Events can still be posted. */
  #takeToken(subject: string, repeat: boolean): boolean {
    const at = performance.now();
    const last = this.#budgets.get(subject) ?? { tokens: burst, at };
    const tokens = Math.min(burst, last.tokens + (at - last.at) / refill);
    if (tokens < (repeat ? burst * 0.8 : 1)) return false;
    keepRecent(this.#budgets, subject, { tokens: tokens - 1, at });
    return true;
  }

  async #send(): Promise<void> {
    await sleep(0);
    for (const series of this.#unsent) {
      this.#unsent.delete(series);
      await this.#post(series).catch((error: unknown) => {
        const problem = messageOf(error);
        if (problem !== this.#reported) this.#log.warn(`cannot post an Event: ${problem}`);
        this.#reported = problem;
      });
      await sleep(pauseBetweenPosts);
    }
    this.#sending = undefined;
  }

  async #post(series: Series): Promise<void> {
    const { metadata, count, lastTimestamp } = series.event;
    try {
      if (series.posted) {
        await this.#client.patch(events, metadata, { count, lastTimestamp });
        return;
      }
    } catch (error) {
      // The API server drops Events after an hour.
      if (!isNotFound(error)) throw error;
    }
    // Should this fail, the next attempt's patch finds out whether it arrived.
    series.posted = true;
    await this.#client.create(events, series.event);
  }
}

const now = () => new Date().toISOString().replace(/\.\d+Z$/, "Z");

/** Cuts the middle, since the end of a message often holds the cause. */
export function shortened(message: string): string {
  if (message.length <= longestMessage) return message;
  const half = (longestMessage - 4) / 2;
  return `${message.slice(0, half)}... ${message.slice(-half)}`.toWellFormed();
}

function keepRecent<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.keys();
  if (map.size > capacity && oldest !== undefined) map.delete(oldest);
}
