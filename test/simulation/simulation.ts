// One EtcdCluster and its EtcdRestores, under the real code of the cluster and restore controllers.
import assert from "node:assert/strict";
import { trimmedPod } from "../../src/controllers/cluster/observe/trim-cached.ts";
import { reconcile } from "../../src/controllers/cluster/reconcile.ts";
import { hasEnded } from "../../src/controllers/restore/plan.ts";
import { cancelOrphanedRebuilds, reconcile as reconcileRestore } from "../../src/controllers/restore/reconcile.ts";
import { ApiError } from "../../src/framework/index.ts";
import { sentinelLabel } from "../../src/resources/cluster/annotations.ts";
import { StorageError } from "../../src/stores/error.ts";
import { ApiServer } from "./api-server.ts";
import { Etcd } from "./etcd.ts";
import { isReady, Nodes } from "./nodes.ts";
import { checkedWrite, checkSuccession, checkNoSecret } from "./safety.ts";

class Death extends Error {}

export class Simulation {
  now = Date.parse("2030-01-01T00:00:00Z");
  api = new ApiServer(() => this.now);
  etcd = new Etcd();
  nodes = new Nodes(this);
  reportedStopped = new Set();
  /** The etcd clusters that clients have reached, oldest first. */
  served = [];
  backup = [];
  /** The members of the etcd that is imported, if there is one. */
  source;
  log = [];
  /** The steps that the cluster controller has taken. */
  steps = [];
  random;
  /** Set by histories that defragment. */
  maintenanceJobs;
  /** Set by histories whose cluster has one. */
  continuousBackup;
  #views = [];
  #transfer;
  #entropy = 0;

  constructor(random, spec) {
    this.random = random;
    this.api.create("etcdclusters", { metadata: { name: "db" }, spec });
  }

  get cluster() {
    return this.api.get("etcdclusters", "db");
  }

  get live() {
    return this.served.at(-1);
  }

  /** How many of a cluster's voters still have sound data. */
  soundVoters(cluster) {
    const doomed = this.api
      .list("persistentvolumeclaims")
      .flatMap(({ metadata }) => (metadata.deletionTimestamp ? metadata.uid : []));
    const disks = [...this.nodes.disks].flatMap(([uid, disk]) => (doomed.includes(uid) ? [] : disk));
    const sound = (voter) =>
      disks.some(({ data, corrupt, damagedWal }) => data?.member === voter && !corrupt && !damagedWal);
    return this.etcd.voters(cluster).filter(sound).length;
  }

  #view() {
    const of = (plural) => this.api.list(plural, "app=etcd");
    return {
      cluster: this.cluster,
      pods: of("pods").map(trimmedPod),
      claims: of("persistentvolumeclaims"),
      services: of("services"),
      slices: of("endpointslices"),
      budgets: of("poddisruptionbudgets"),
      sentinels: this.api.list("pods", `${sentinelLabel}=db`),
      cordoned: [],
    };
  }

  /** Each kind's cache lags by itself. */
  #laggingView() {
    return Object.fromEntries(Object.keys(this.#views[0]).map((kind) => [kind, this.random.pick(this.#views)[kind]]));
  }

  #write(apply, deletion, mortal) {
    const result = checkedWrite(this, apply, deletion);
    if (mortal && this.random.chance(0.05)) throw new Death("the call timed out, or the operator died");
    return result;
  }

  #transfers() {
    const diskOf = ({ endpoint, host }) => {
      const pod = this.api
        .list("pods")
        .find(({ status }) => status?.podIP === (host ?? endpoint.address.split(":")[0]));
      return this.nodes.states[pod?.spec.nodeName] === "up" ? this.nodes.diskOf(pod) : undefined;
    };
    return {
      progress: (_, seed) => (this.#transfer?.seed === seed ? this.#transfer : undefined),
      stopUnlessFor() {},
      find: async () => {
        if (!this.continuousBackup.cluster) throw new StorageError("ObjectNotFound", "it has stored nothing");
        return this.continuousBackup.find();
      },
      startTransfer: (_, { seed, to, from, replay }) => {
        const sandboxes = to.map(({ host }) => [...this.nodes.sandboxes.values()].find(({ ip }) => ip === host));
        const disks = Array.isArray(from) ? from.map(diskOf) : [];
        const offers = disks.flatMap((disk) => (disk?.data && !disk.corrupt ? disk.data : []));
        const [best] = offers.toSorted((a, b) => b.applied - a.applied);
        const isReachable =
          sandboxes.every((sandbox) => this.nodes.states[sandbox?.node] === "up") && disks.every(Boolean);
        const isUnreadable = isReachable && disks.length > 0 && !best;
        const works = isReachable && !isUnreadable;
        const stored = replay ? this.continuousBackup.read(replay) : this.backup;
        const snapshot = best ? best.cluster.writes.slice(0, best.applied) : stored;

        if (works) for (const sandbox of sandboxes) sandbox.snapshot ??= snapshot;
        const revision = best && best.applied + 1;
        const fault = isUnreadable && { problem: "no database can be read", permanent: true, badSnapshot: true };
        this.#transfer = { seed, state: works ? "done" : "failed", faults: 0, endedAt: this.now, revision, ...fault };
      },
    };
  }

  async #reconcileRestores(client) {
    const found = { location: { backupStorageType: "S3", s3: { path: "bucket/key" } }, path: "bucket/key" };
    const context = {
      client,
      scope: { namespace: "ns", clusterWide: false },
      now: () => this.now,
      locate: async () => found,
    };
    const requester = this.cluster.status?.rebuild?.restore;
    if (requester) await cancelOrphanedRebuilds(context, this.api.get("etcdrestores", requester), [this.cluster]);
    for (const restore of this.api.list("etcdrestores")) {
      if (hasEnded(restore.status)) continue;
      const report = await reconcileRestore(context, restore, new AbortController().signal);
      if (report && report.phase !== restore.status?.phase)
        this.log.push(`  ${restore.metadata.name} is ${report.phase}`);
    }
  }

  /** With `faults`, the caches may be behind, and any write may be the operator's last. */
  async reconcile(faults) {
    this.#views = [...this.#views.slice(-3), this.#view()];
    const write = (apply, deletion) => this.#write(apply, deletion, faults);
    let broken;
    // The operator treats a failed membership call as routine, so it would swallow a failed assertion.
    const watched = (...details) => {
      try {
        return write(...details);
      } catch (error) {
        if (error instanceof assert.AssertionError) broken = error;
        throw error;
      }
    };
    const context = {
      client: this.api.client(watched),
      etcd: this.etcd.admin(watched),
      now: () => this.now,
      random: () => `entropy-${this.#entropy++}`,
      remember: () => undefined,
      announce: (_, step) => {
        this.steps.push(step);
        this.log.push(`  ${checkNoSecret(step.message)}`);
      },
      transfers: this.#transfers(),
      maintenanceJobs: this.maintenanceJobs,
      reportedStopped: (_, name) => this.reportedStopped.has(name),
      // The model has no users or roles, so their reading always comes from the cache.
      authCache: { get: () => ({ time: this.now }), set() {} },
      operatorImage: "etcd-operator",
    };
    try {
      await this.#reconcileRestores(context.client);
      this.#views[this.#views.length - 1] = this.#view();
      await reconcile(context, faults && this.random.chance(0.2) ? this.#laggingView() : this.#views.at(-1));
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error;
      if (!(
        error instanceof Death ||
        error instanceof ApiError ||
        /^etcdserver|^Deadline exceeded/.test(error.message)
      ))
        assert.fail(`one bad object: a pass crashed with ${error.stack}`);
      if (error instanceof Death) [this.#transfer] = [this.reportedStopped.clear()];
      this.log.push(`  (${error.message})`);
    }
    if (broken) throw broken;
  }

  /** Lets time pass for everything but the operator. Each Pod moves with the given chance. */
  advance(chance, milliseconds) {
    this.now += milliseconds;
    for (const { metadata } of this.api.list("pods")) {
      const pod = this.api.get("pods", metadata.name);
      if (this.random.chance(chance) && pod) this.nodes.advance(pod);
      this.etcd.replicate();
    }
    this.nodes.tidy();
    this.#clientWrites();
  }

  #clientWrites() {
    const pod = this.random.pick(this.api.list("pods", "app=etcd").filter(isReady));
    const process = this.nodes.sandboxes.get(pod?.metadata.uid)?.process;
    if (!process || !this.etcd.isQuorate(process)) return;
    const { cluster, member } = process.disk.data;
    assert.ok(!member.learner, "truth: a learner is in the client Service");
    if (cluster !== this.live) {
      checkSuccession(this, cluster);
      this.served.push(cluster);
    }
    this.continuousBackup?.follow(cluster);
    cluster.writes.push(this.now);
    this.etcd.replicate();
  }
}
