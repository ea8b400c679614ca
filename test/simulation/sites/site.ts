// One of two sites: a whole simulation, with its own operator, that shares only a bucket with the other.
import { buffer } from "node:stream/consumers";
import { parseConfig } from "../../../src/controllers/backup/model/config.ts";
import { siteRoleOf } from "../../../src/controllers/backup/model/site-role.ts";
import { observe } from "../../../src/controllers/backup/observe.ts";
import { plan } from "../../../src/controllers/backup/plan.ts";
import { PathFollower } from "../../../src/controllers/backup/standby/follow-path.ts";
import { statusOf } from "../../../src/controllers/backup/status.ts";
import { orderOf } from "../../../src/controllers/cluster/procedures/site/report.ts";
import {
  exchangeWithSites,
  leaseStorer,
  openSites,
  problemOf,
  siteIDOf,
} from "../../../src/controllers/cluster/sites/exchange.ts";
import { unpacked } from "../../../src/snapshots/formats/compress-encrypt.ts";
import { StorageError } from "../../../src/stores/error.ts";
import { Bucket } from "../bucket.ts";
import { Simulation } from "../simulation.ts";

/** The site's way to the bucket. While it `isSlow`, a record seems to fail, and arrives later. */
function wayTo(store, site, { keys }) {
  function check() {
    if (site.isCutOff) throw new StorageError("StoreUnreachable", "the store does not answer");
  }
  const listing = (name) =>
    async function* (...request) {
      check();
      yield* store[name](...request);
    };
  return {
    ...store,
    get: listing("get"),
    list: listing("list"),
    folders: listing("folders"),
    stat: async (key) => (check(), store.stat(key)),
    remove: async (key) => (check(), store.remove(key)),
    async put(key, body, options) {
      check();
      if (site.isSlow && key.includes("record_")) {
        site.onTheWay.push(() => store.put(key, body, options).catch(() => undefined));
        throw new StorageError("StoreUnreachable", "the store does not answer");
      }
      await store.put(key, body, options);
      // The model of the transfer to a seed does not decrypt.
      if (options.metadata.etcdlineage)
        store.objects.get(key).plain = await buffer(unpacked(store.get(key), key, keys));
    },
  };
}

/** The backup controller's own decisions and status, around a model of its stream. */
class SiteBucket extends Bucket {
  #site;
  #follower = {};

  constructor(site, store) {
    super(site);
    this.#site = site;
    this.store = store;
  }

  #streamState({ status }) {
    const { live, etcd } = this.#site;
    if (this.#follower.stream) return { phase: "streaming", lagSeconds: 0 };
    const after = status?.lastBackup?.path.replace("bucket/", "");
    const snapshotRequest = live && etcd.hasQuorum(live) ? { after, notBefore: 0 } : undefined;
    return { phase: "stalled", snapshotRequest, lagSeconds: 0 };
  }

  async reconcile(runBackup, lags) {
    const { api, cluster, now, random, isCutOff, etcd } = this.#site;
    const current = () => api.get("etcdbackups", "stream");
    if (!current()) return;
    const site = siteRoleOf(cluster, "stream");
    if (site?.isStandby || !current().status) this.#follower = {};
    if (this.#follower.stream && !isCutOff && !(lags && random.chance(0.5))) this.follow(current(), this.#follower);
    const read = () => new PathFollower().read(this.store, parseConfig(current().spec).config);
    const path = site?.isStandby ? await read().catch((error) => ({ fault: problemOf(error) })) : undefined;
    const observed = (run?) => observe(current(), run, now, this.#streamState(current()), undefined, { site, path });
    let run;
    if (plan(observed()).kind === "startRun") {
      const success = await runBackup(current(), site);
      const outcome = success ? { success } : { fault: { reason: "Failed", message: "the run failed" } };
      run = { ...current().metadata, phase: "ended", outcome };
      const { window, path: name } = success?.lastBackup ?? {};
      if (window) {
        const { etcdclusterid } = this.store.objects.get(name.replace("bucket/", "")).metadata;
        const source = [...etcd.clusters.values()].find(({ id }) => id === etcdclusterid);
        const stored = [...this.store.objects.values()].findLast((each) => each.window === window);
        const revision = stored?.writes.at(-1).revision ?? Number(window.split("-")[1]);
        this.#follower = { stream: { cluster: source, window, revision } };
      }
    }
    api.update("etcdbackups", "stream", (old) => ({ ...old, status: statusOf(observed(run)) }), "status");
  }
}

/** The exchanges are the operator's own code. Only their timing is modelled. */
class Link {
  #site;
  #memory;
  #access;

  constructor(site) {
    this.#site = site;
    this.forget();
  }

  forget() {
    this.#memory = { passwords: new Map() };
  }

  contact(cluster) {
    const { view, problem, record } = this.#memory.uid === cluster.uid ? this.#memory : {};
    return { id: siteIDOf(this.#site, cluster), view, problem, isAppending: record !== undefined };
  }

  append(_, record) {
    this.#memory.record = record;
  }

  storeLeases(...request) {
    return leaseStorer(this.#access, 8000)(...request);
  }

  update(state) {
    const [order, { uid }] = [orderOf(state), state.cluster.metadata];
    if (!order || uid !== this.#memory.uid) this.forget();
    Object.assign(this.#memory, { order, uid });
  }

  async exchange(access, lags) {
    this.#access = access;
    const memory = this.#memory;
    const { order, view: earlier, record, passwords } = memory;
    if (!order || (lags && this.#site.random.chance(0.3))) return;
    const cluster = { namespace: "ns", name: "db" };
    memory.record = undefined;
    try {
      using sites = await openSites(access, cluster, order.backupName, new AbortController().signal);
      const exchange = { access, cluster, sites, order, earlier, record, passwords };
      memory.view = await exchangeWithSites(exchange, (view) => (memory.view = view));
      memory.problem = undefined;
    } catch (error) {
      if (error instanceof TypeError) throw error;
      memory.problem = problemOf(error);
    }
  }
}

export class Site extends Simulation {
  isCutOff = false;
  isSlow = false;
  /** A site that is off runs nothing, not even its operator. */
  isOff = false;
  onTheWay = [];

  constructor(name, world, spec) {
    super(world.random, spec);
    const { store, snapshots, log, key } = world;
    Object.assign(this, { name, kubernetesID: name, snapshots, sites: new Link(this) });
    this.log = { push: (line) => log.push([name, line].join(" ")) };
    this.bucket = new SiteBucket(this, wayTo(store, this, world));
    this.etcd.skipIDs(world.sites.length * 0x10000);
    this.api.create("secrets", { metadata: { name: "key" }, data: { key: btoa(key) } });
    this.applyBackup();
  }

  applyBackup() {
    const storage = { storageType: "S3", s3: { path: "bucket/stream" }, encryption: { secret: "key" } };
    const spec = { etcdCluster: { name: "db" }, ...storage, continuous: {}, includeCluster: true };
    this.api.remove("etcdbackups", "stream");
    // The sites' UIDs must differ, and the model derives them from a counter.
    const backup = this.api.create("etcdbackups", { metadata: { name: "stream" }, spec });
    this.api.put("etcdbackups", {
      ...backup,
      metadata: { ...backup.metadata, uid: `${this.name}-${backup.metadata.uid}` },
    });
  }

  condition(type) {
    return this.cluster.status?.conditions?.find((each) => each.type === type);
  }

  wantPrimary(primary) {
    this.api.patch("etcdclusters", "db", { spec: { site: { name: this.name, primary, backupName: "stream" } } });
    return primary;
  }
}
