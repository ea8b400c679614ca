/**
 * Coordinates with other copies of an operator through Kopf's peering objects, so that no two work at once. A copy
 * works only while the object shows its own record as not paused, no competitor of equal or higher priority, and every
 * peer of lower priority as paused.
 */
import type { Logger } from "pino";
import { clientOf, type KubeClient } from "./kube/client.ts";
import { isConflict, messageOf } from "./kube/errors.ts";
import type { KubeObject, ObjectRef } from "./kube/objects.ts";
import type { Resource } from "./kube/resources.ts";
import { InterruptibleSleep, settlesWithin, sleep } from "./time.ts";
import { type Connection, Watch } from "./watch.ts";

export interface PeeringOptions {
  /** The peering object, which must then exist. Without a name, `default` is used whenever it exists. */
  name?: string;
  /** 0 by default, and 666 with `dev`. */
  priority?: number;
  /** A developer's copy, which announces itself without holding a Lease. */
  dev?: boolean;
  /** Uses a ClusterKopfPeering rather than a KopfPeering. */
  clusterWide?: boolean;
  /** Milliseconds for which a record outlives its last renewal; a minute by default. */
  lifetime?: number;
}

export interface PeeringFlags {
  peering?: string;
  priority?: number;
  dev?: boolean;
  standalone?: boolean;
}

/** Reads Kopf's four flags. With `optIn`, peering is off unless one of the first three is given. */
export function peeringFromFlags(
  { peering: name, priority, dev, standalone }: PeeringFlags,
  { clusterWide, optIn }: { clusterWide?: boolean; optIn?: boolean } = {},
): PeeringOptions | undefined {
  const asked = name !== undefined || priority !== undefined || dev;
  if (standalone && asked) {
    throw new Error("--standalone turns peering off, so it cannot go with --peering, --priority or --dev");
  }
  if (priority !== undefined && !Number.isInteger(priority)) throw new Error("--priority must be a whole number");
  if (name === "") throw new Error("--peering needs the name of a peering object, such as default");
  return standalone || (optIn && !asked) ? undefined : { name, priority, dev, clusterWide };
}

/** What the rest of this process is doing. */
interface Activity {
  /** Some of its work needs no Lease. */
  leaseless: boolean;
  leading: boolean;
  /** Who holds the Leases that it campaigns for. */
  holders: string[];
  busy: boolean;
}

type PeeringObject = KubeObject & { status?: Record<string, PeerRecord | null> };

interface Source {
  resource: Resource<PeeringObject>;
  ref: ObjectRef;
  watch: Watch<PeeringObject>;
}

export class Peering {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #options: PeeringOptions;
  readonly #identity: string;
  readonly #deployment: string;
  readonly #priority: number;
  readonly #lifetime: number;
  /** The kind for this operator's scope, then the cluster-scoped KopfPeering of early Kopf releases. */
  readonly #sources: Source[];
  readonly #onChange: () => void;
  readonly #wakeup = new InterruptibleSleep();
  #activity: Activity = { leaseless: false, leading: false, holders: [], busy: false };
  #synced = false;
  #renewedAt = -Infinity;
  #loggedObstacle?: string;

  constructor(
    { server, log }: Connection,
    self: { name: string; namespace: string; identity: string },
    options: PeeringOptions,
    onChange: () => void,
  ) {
    const { name = "default", clusterWide, dev, priority = dev ? 666 : 0, lifetime = 60_000 } = options;
    this.#client = clientOf(server, { timeout: lifetime / 12 });
    this.#log = log.child({ peering: name });
    this.#options = options;
    this.#identity = self.identity;
    this.#deployment = `${self.namespace}/${self.name}`;
    this.#priority = priority;
    this.#lifetime = lifetime;
    this.#onChange = onChange;
    const source = (kind: string, namespace: string | undefined, log: Logger): Source => {
      const resource = {
        group: "kopf.dev",
        version: "v1",
        kind,
        plural: `${kind.toLowerCase()}s`,
        namespaced: Boolean(namespace),
      };
      const watch = new Watch({ server, log }, resource, {
        namespace,
        fieldSelector: `metadata.name=${name}`,
        optional: true,
      });
      watch.store.onChange(() => {
        onChange();
        this.#wakeup.wake();
      });
      return { resource, ref: { name, namespace }, watch };
    };
    this.#sources = [
      clusterWide ? source("ClusterKopfPeering", undefined, log) : source("KopfPeering", self.namespace, log),
      // A Role cannot grant access to the cluster-scoped fallback, so failing to watch it is not worth a warning.
      source("KopfPeering", undefined, log.child({}, { level: "silent" })),
    ];
  }

  /** Whether peers leave this process free to work. */
  get clear(): boolean {
    if (!this.#synced || this.#obstacle()) return false;
    const object = this.#found()?.object;
    const renewed = performance.now() - this.#renewedAt < (this.#lifetime * 2) / 3;
    return !object || (renewed && object.status?.[this.#identity]?.paused === false);
  }

  get paused(): boolean {
    return this.#synced && this.#obstacle() !== undefined;
  }

  /** Whether a Lease's holder has paused in favour of this process alone. */
  hasYielded(holder: string): boolean {
    const peers = this.#peers();
    return (
      peers.every(({ priority }) => priority < this.#priority) &&
      peers.some(({ identity, paused }) => identity === holder && paused === true)
    );
  }

  report(activity: Activity): void {
    if (JSON.stringify(activity) !== JSON.stringify(this.#activity)) this.#wakeup.wake();
    this.#activity = activity;
  }

  async run(signal: AbortSignal): Promise<void> {
    const client = this.#client.withSignal(signal);
    const watching = this.#sources.map(({ watch }) => watch.run(signal));
    await settlesWithin(Infinity, Promise.all(this.#sources.map(({ watch }) => watch.synced)), signal);
    this.#synced = true;
    let reported: string | undefined;
    while (!signal.aborted) {
      this.#onChange();
      this.#logObstacle();
      try {
        if (await this.#announce(client)) continue;
        const expiries = this.#peers().map(({ expires }) => expires - Date.now());
        await this.#wakeup.sleep(Math.min(this.#lifetime / 12, ...expiries), signal);
      } catch (error) {
        const problem = messageOf(error);
        const isNew = !signal.aborted && !isConflict(error) && problem !== reported;
        if (isNew) this.#log.warn(`cannot write our peering record: ${problem}`);
        reported = problem;
        await sleep(isConflict(error) ? 50 : 1000, signal);
      }
    }
    await Promise.all(watching);
  }

  /** Removes our record, so that peers resume at once. */
  async withdraw(): Promise<void> {
    const found = this.#found();
    if (!found || this.#renewedAt === -Infinity) return;
    await this.#client
      .withSignal(AbortSignal.timeout(2000))
      .patch(found.resource, found.ref, { status: { [this.#identity]: null } })
      .catch((error) => this.#log.warn(`cannot remove our peering record, so it will expire: ${messageOf(error)}`));
  }

  #found(): (Source & { object: PeeringObject }) | undefined {
    for (const source of this.#sources) {
      const object = source.watch.store.get(source.ref);
      if (object) return { ...source, object };
    }
    return undefined;
  }

  /** The other peers whose records have not expired. */
  #peers(): Peer[] {
    const all = readPeers(this.#found()?.object.status);
    return all.filter(({ identity, expires }) => identity !== this.#identity && expires > Date.now());
  }

  #competitor() {
    const { leaseless, leading } = this.#activity;
    const replica = !this.#options.dev && !leaseless && (leading || !this.#needsRecord());
    return reasonToPause(this.#peers(), { priority: this.#priority, deployment: replica ? this.#deployment : null });
  }

  #obstacle(): { level: "info" | "warn"; text: string } | undefined {
    if (!this.#found()) {
      const text = `the ${this.#sources[0]?.resource.kind} "${this.#options.name}" does not exist; create it`;
      return this.#options.name ? { level: "warn", text } : undefined;
    }
    const working = this.#peers().find(({ priority, paused }) => priority < this.#priority && paused === false);
    return this.#competitor() ?? (working && { level: "info", text: `${working.identity} has not paused yet` });
  }

  /** A standby writes no record, unless it has a higher priority than the holder of a Lease that it is waiting for. */
  #needsRecord(): boolean {
    const { leaseless, leading, holders } = this.#activity;
    if (this.#options.dev || leaseless || leading) return true;
    return this.#peers().some(({ identity, priority }) => holders.includes(identity) && priority < this.#priority);
  }

  #logObstacle(): void {
    const obstacle = this.#obstacle();
    if (obstacle?.text === this.#loggedObstacle) return;
    this.#loggedObstacle = obstacle?.text;
    this.#log[obstacle?.level ?? "info"](obstacle ? `paused: ${obstacle.text}` : "no longer paused");
  }

  /** Brings our record up to date, and drops expired ones. Returns false if there was nothing to write. */
  async #announce(client: KubeClient): Promise<boolean> {
    const found = this.#found();
    if (!found) return false;
    const { resource, ref, watch, object } = found;
    const stored = object.status?.[this.#identity];
    const record = this.#needsRecord() ? this.#record() : null;
    const sentAt = performance.now();
    const due = record && sentAt - this.#renewedAt > this.#lifetime / 4;
    const same = stored?.paused === record?.paused && (stored?.deployment ?? null) === (record?.deployment ?? null);
    if (same && !due) return false;
    const expired = readPeers(object.status).filter(({ expires }) => expires <= Date.now());
    const status = { ...Object.fromEntries(expired.map(({ identity }) => [identity, null])), [this.#identity]: record };
    // Only compare-and-swap can tell that a record has not been renewed meanwhile.
    const metadata = expired.length > 0 ? { resourceVersion: object.metadata.resourceVersion } : {};
    const written = await client.patch(resource, ref, { metadata, status });
    if (record && written.status?.[this.#identity]?.paused !== record.paused) {
      throw new Error(`the ${resource.kind} CRD drops what is written to status; apply the CRDs in crds/peering`);
    }
    this.#renewedAt = sentAt;
    watch.store.remember(written);
    return true;
  }

  #record(): PeerRecord {
    const { leaseless, leading, busy } = this.#activity;
    return {
      priority: this.#priority,
      lifetime: Math.ceil(this.#lifetime / 1000),
      lastseen: new Date().toISOString(),
      paused: this.#competitor() !== undefined && !busy,
      deployment: leading && !leaseless && !this.#options.dev ? this.#deployment : null,
    };
  }
}

/** Kopf writes the first three fields, and ignores the rest. */
interface PeerRecord {
  priority?: number;
  /** Seconds from `lastseen` for which the record counts. */
  lifetime?: number;
  lastseen?: string;
  /** True once the peer has stopped working. */
  paused?: boolean;
  /** Shared by replicas that divide their work by Leases, and so need not pause each other. */
  deployment?: string | null;
}

interface Peer extends PeerRecord {
  identity: string;
  priority: number;
  expires: number;
}

/** A record that cannot be read has expired. */
function readPeers(status: Record<string, PeerRecord | null> | undefined): Peer[] {
  return Object.entries(status ?? {}).map(([identity, record]) => {
    const lastseen = String(record?.lastseen);
    // Older Kopf releases write UTC without saying so.
    const seen = Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(lastseen) ? lastseen : `${lastseen}Z`);
    const expires = seen + Number(record?.lifetime ?? 60) * 1000 || 0;
    return { ...record, identity, priority: Number(record?.priority) || 0, expires };
  });
}

/** Why an operator must pause among these live peers, if it must. */
function reasonToPause(peers: Peer[], { priority, deployment }: Pick<Peer, "priority" | "deployment">) {
  const higher = peers.find((peer) => peer.priority > priority);
  if (higher) return { level: "info", text: `${higher.identity} has the higher priority ${higher.priority}` } as const;
  const equal = peers.find((peer) => peer.priority === priority && !(deployment && peer.deployment === deployment));
  if (!equal) return undefined;
  const text = `${equal.identity} has the same priority, ${priority}; stop one of the two, or give it another --priority`;
  return { level: "warn", text } as const;
}
