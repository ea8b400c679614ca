// Two sites of the cluster `main`, which share one bucket. Each reaches it through a relay of its own, which can be cut.
import assert from "node:assert/strict";
import net from "node:net";
import { pipeline } from "node:stream";
import { generateIdentity } from "age-encryption";
import { type Bucket, s3Bucket } from "../backup/buckets.ts";
import { listen, storeRelay } from "../backup/relays.ts";
import { applyBackup } from "../backup/verbs.ts";
import { durable } from "../cluster/verbs.ts";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { dump } from "../support/dump.ts";
import { defer, eventually } from "../support/index.ts";
import { Namespace } from "../support/namespace.ts";
import { reportOnFailure } from "../support/scope.ts";
import { Writer } from "../support/writer.ts";
import { otherLab } from "./other-lab.ts";

export type Site = Awaited<ReturnType<typeof twoSites>>["paris"];

interface Options {
  /** Whether the second site is another Kubernetes cluster. Otherwise it is another namespace, with its own operator. */
  inOtherLab?: boolean;
  spec?: object;
  /** Without relays, which would slow a large snapshot down. */
  direct?: boolean;
  newBucket?: (ns: Namespace) => Promise<Bucket>;
}

/** Applies no cluster yet. `first` has the operator already. */
export async function twoSites(
  first: Namespace,
  { inOtherLab, spec = {}, direct, newBucket = s3Bucket }: Options = {},
) {
  const [bucket, key] = [await newBucket(first), await generateIdentity()];
  const relays = [await storeRelay(bucket.endpoint), await storeRelay(bucket.endpoint)] as const;
  const [near, far] = relays.map((relay) => (direct ? bucket.endpoint : relay.endpoint)) as [string, string];
  const other = inOtherLab ? await otherLab(far) : undefined;
  const second = other ? new Namespace(first.name, other.place) : Namespace.fresh("lyon");
  reportOnFailure(() => dump(second));
  defer(() => second.remove());
  await second.create();
  await second.installOperator();

  async function siteIn(ns: Namespace, name: string, relay: (typeof relays)[number], endpoint: string) {
    await ns.applySecret(bucket.name, bucket.secret);
    await ns.applySecret("backup-key", { key });
    const backupSpec = {
      etcdCluster: { name: "main" },
      ...bucket.storage("main/stream", { endpoint }),
      continuous: {},
      encryption: { secret: "backup-key" },
      includeCluster: true,
    };
    const cluster = ns.cluster("main");
    const site = (primary: string) => ({ name, primary, backupName: "stream" });
    return {
      name,
      ns,
      cluster,
      relay,
      applyBackup: () => applyBackup(ns, "stream", backupSpec),
      /** Without a primary, the manifest has no `site`. */
      apply: (primary?: string, more: object = {}) =>
        ns.applyCluster("main", { pod: durable, ...spec, ...more, site: primary && site(primary) }),
      cutFromStore: () => void (relay.handling = () => "refuse"),
      rejoinStore: () => void (relay.handling = () => "pass"),
      /** Waits for a status that passes the check. */
      until: (check: (status: Json) => unknown): Promise<Json> =>
        eventually(
          async () => {
            const status = await cluster.status();
            return check(status) ? status : assert.fail(`${name}: ${JSON.stringify([status.site, status.conditions])}`);
          },
          { interval: 100, timeout: 180_000 },
        ),
    };
  }
  const paris = await siteIn(first, "paris", relays[0], near);
  return { paris, lyon: await siteIn(second, "lyon", relays[1], other?.storeEndpoint ?? far), bucket };
}

export async function startSites(primary: Site, standby: Site): Promise<void> {
  for (const site of [standby, primary]) await Promise.all([site.apply(primary.name), site.applyBackup()]);
  await primary.cluster.settled();
  await isStandby(standby);
}

/** Waits until the site runs nothing, and could take over. */
export async function isStandby({ cluster }: Site): Promise<void> {
  await cluster.condition("Promotable", "True", /this site/, { timeout: 180_000 });
  assert.deepEqual(await cluster.pods(), []);
}

export const isPrimary = (site: Site) =>
  site.until(({ site, rebuild, conditions }) => site?.term && !rebuild && conditions[0].status === "True");

/** A client that knows only this site, and tries again for ever. */
export const writerAt = ({ cluster }: Site, connect = (timeout: number) => cluster.connect(undefined, timeout)) =>
  Writer.trying(connect);

/** The acknowledged writes that the cluster lacks. */
export async function missingAt(cluster: Cluster, writers: Writer[]): Promise<string[]> {
  const acknowledged = writers.flatMap((writer) => writer.acknowledged);
  const stored = await eventually(() => cluster.etcd((client) => client.getAll().prefix("writer/").strings()));
  return acknowledged.filter((key) => stored[key] !== key);
}

/** Each change of the site that takes writes, with the pause before it in milliseconds. */
export function turnsOf(writers: Record<string, Writer[]>): { site: string; pause: number }[] {
  const writes = Object.entries(writers)
    .flatMap(([site, own]) => own.flatMap(({ times }) => times.map((time) => ({ site, time }))))
    .sort((a, b) => a.time - b.time);
  return writes.flatMap(({ site, time }, index) => {
    const before = writes[index - 1];
    return before?.site === site ? [] : { site, pause: time - (before?.time ?? time) };
  });
}

/** One address for both sites, as a global load balancer has. It leads to a site whose Service has a member. */
export function loadBalancer(sites: Site[]): Promise<string> {
  async function backend() {
    const serving = sites.map(async ({ ns }) => {
      const slices = await ns.list("endpointslices", "kubernetes.io/service-name=main-client");
      assert.ok(slices.some(({ endpoints }) => endpoints?.some(({ conditions }: Json) => conditions.ready)));
      return ns.place.dial(await ns.get("services", "main-client"), 2379);
    });
    const { hostname: host, port } = new URL(`http://${(await Promise.any(serving)).address}`);
    return net.connect({ host, port: Number(port), noDelay: true });
  }
  const server = net.createServer({ noDelay: true }, (socket) => {
    backend().then(
      (far) => (socket.destroyed ? far.destroy() : pipeline(socket, far, socket, () => undefined)),
      () => socket.destroy(),
    );
  });
  return listen(server);
}
