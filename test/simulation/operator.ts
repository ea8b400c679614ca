// Runs the operator's controllers, one pass at a time. No other file of the simulation calls into them.
import assert from "node:assert/strict";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { runBackup } from "../../src/controllers/backup/run/run.ts";
import { trimmedPod } from "../../src/controllers/cluster/observe/caches.ts";
import { offerOf } from "../../src/controllers/cluster/offer.ts";
import { reconcile } from "../../src/controllers/cluster/reconcile.ts";
import { cancelOrphanedRebuilds, reconcile as reconcileRestore } from "../../src/controllers/restore/reconcile.ts";
import { reconcile as reconcileUser, writeReport } from "../../src/controllers/user/reconcile.ts";
import { EtcdSession } from "../../src/etcd/admin.ts";
import { memberWithQuorum } from "../../src/etcd/revisions.ts";
import { ApiError } from "../../src/framework/index.ts";
import { seedLabel, sentinelLabel } from "../../src/resources/cluster/annotations.ts";
import { clusterEndpoints } from "../../src/resources/cluster/endpoints.ts";
import { locateSnapshot } from "../../src/resources/storage/locate.ts";
import { noKeys } from "../../src/snapshots/keys/compare.ts";
import { CannotWrite } from "../../src/snapshots/keys/deleted-keys.ts";
import { matcherOf } from "../../src/snapshots/keys/selection.ts";
import { writeKeys } from "../../src/snapshots/keys/write-keys.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { keysAt } from "./etcd-keys.ts";
import { checkedWrite, checkNoSecret } from "./safety.ts";
import { inSandbox } from "./sandbox.ts";
import { transfer } from "./transfer.ts";

class Death extends Error {}

const scope = { namespace: "ns", clusterWide: false };

export const hasEnded = ({ status }) => ["Succeeded", "Failed"].includes(status?.phase);

export class Operator {
  #simulation;
  #views = [];
  #entropy = 0;
  #memory;
  /** The first broken rule. The operator treats many errors as routine, so it would swallow a failed assertion. */
  #violation;

  constructor(simulation) {
    this.#simulation = simulation;
    this.restart();
  }

  restart() {
    this.#memory = { logins: new Map(), authCache: new WeakMap(), transfer: undefined, keyJobs: new Map() };
    this.#simulation.reportedStopped.clear();
    this.#simulation.sites?.forget();
  }

  #view() {
    const { api, cluster } = this.#simulation;
    const of = (plural) => api.list(plural, "app=etcd");
    return {
      cluster,
      pods: of("pods").map(trimmedPod),
      claims: of("persistentvolumeclaims"),
      services: of("services"),
      slices: of("endpointslices"),
      budgets: of("poddisruptionbudgets"),
      sentinels: api.list("pods", `${sentinelLabel}=db`),
      seedPods: api.list("pods", `${seedLabel}=db`),
      cordoned: [],
      users: api.list("etcdusers"),
    };
  }

  /** Each kind's cache lags by itself. */
  #laggingView() {
    const { random } = this.#simulation;
    return Object.fromEntries(Object.keys(this.#views[0]).map((kind) => [kind, random.pick(this.#views)[kind]]));
  }

  #writer(isMortal) {
    return (apply, deletion) => {
      let result;
      try {
        result = checkedWrite(this.#simulation, apply, deletion);
      } catch (error) {
        if (error instanceof assert.AssertionError) this.#violation ??= error;
        throw error;
      }
      if (isMortal && this.#simulation.random.chance(0.05)) throw new Death("the call timed out, or the operator died");
      return result;
    };
  }

  #backUp({ access, signal }, { metadata, spec, status = {} }, site?) {
    const run = { ...metadata, config: parseConfig(spec).config, access, history: status, takeOver: false, site };
    const callbacks = { async recordAttempt() {}, setQueued() {}, onNewWindow() {} };
    return runBackup({ ...run, ...callbacks }, signal).catch((error) => {
      if (error instanceof TypeError) throw error;
    });
  }

  /** Stands in for the job of a restore of keys and its Pod. The keys are written by the operator's own code. */
  async #writeKeys({ client, etcd, signal, faults }, restore, cluster, progress) {
    const { bucket, random, clients } = this.#simulation;
    const { policy, position, watchedTo } = progress;
    const snapshot = bucket.read(progress.snapshot, progress.replay?.to.revision);
    if (!snapshot) return { phase: "Failed", message: "the snapshot was deleted" };
    if (faults && random.chance(0.7)) return { phase: "Writing", message: "reading the backup" };
    const backup = () =>
      [...keysAt(snapshot.writes).values()]
        .filter(({ key }) => matcherOf(policy)(key))
        .sort((a, b) => (a.key < b.key ? -1 : 1))
        .map(({ key, value }) => ({ key: Buffer.from(key), value: Buffer.from(value), lease: 0n }));
    try {
      const { endpoint } = await memberWithQuorum(await clusterEndpoints(client, cluster.object), progress.clusterID);
      const from = { position, watchedTo, counts: restore.status.keys ?? noKeys() };
      const writing = { ...progress, etcd: etcd.connection(endpoint), backup, from, signal };
      const keys = await writeKeys({ ...writing, space: async () => ({}), onCheckpoint() {} });
      clients.checkRestoredKeys(restore, snapshot);
      return { phase: "Succeeded", message: "restored keys", keys };
    } catch (error) {
      if (error instanceof TypeError || error instanceof assert.AssertionError) throw error;
      return { phase: error instanceof CannotWrite ? "Failed" : "Writing", message: error.message };
    }
  }

  async #reconcileRestores(pass) {
    const simulation = this.#simulation;
    const { api, log, cluster } = simulation;
    const { client, access, signal, now } = pass;
    const { keyJobs } = this.#memory;
    const started = [];
    function advance(_, restore, target, progress) {
      const report = keyJobs.get(restore.metadata.uid) ?? { phase: "Writing", message: "reading the backup" };
      if (report.phase === "Writing") started.push([restore, target, progress]);
      return report;
    }
    const locate = (...request) => locateSnapshot(access, ...request);
    const context = { client, scope, now, locate, keys: { advance, stop() {} } };
    const requester = cluster.status?.rebuild?.restore;
    if (requester) await cancelOrphanedRebuilds(context, api.get("etcdrestores", requester), [cluster]);
    for (const restore of api.list("etcdrestores").filter((each) => !hasEnded(each))) {
      const report = await reconcileRestore(context, restore, signal);
      if (report && report.phase !== restore.status?.phase)
        log.push(`  ${restore.metadata.name} is ${report.phase}: ${report.message}`);
    }
    for (const [restore, ...job] of started)
      keyJobs.set(restore.metadata.uid, await this.#writeKeys(pass, restore, ...job));
  }

  #reconcileCluster({ client, etcd, access, signal, now, faults }) {
    const simulation = this.#simulation;
    const memory = this.#memory;
    const transfers = {
      progress: (_, seed) => (memory.transfer?.seed === seed ? memory.transfer : undefined),
      stopUnlessFor() {},
      find: (namespace, source, search) => locateSnapshot(access, namespace, source, { ...search, signal }),
      startTransfer: (_, request) => void (memory.transfer = transfer(simulation, request)),
    };
    const context = {
      client,
      etcd,
      now,
      transfers,
      random: () => `entropy-${this.#entropy++}`,
      remember: () => undefined,
      announce: (_, step) => {
        simulation.steps.push(step);
        simulation.log.push(`  ${checkNoSecret(step.message)}`);
      },
      maintenanceJobs: simulation.maintenanceJobs,
      vitals: simulation.vitals,
      sites: simulation.sites,
      reportedStopped: (_, name) => simulation.reportedStopped.has(name),
      authCache: memory.authCache,
      logins: memory.logins,
      operatorImage: "etcd-operator",
    };
    this.#views = [...this.#views.slice(-3), this.#view()];
    return reconcile(context, faults && simulation.random.chance(0.2) ? this.#laggingView() : this.#views.at(-1));
  }

  async #reconcileUsers({ client, now }, state) {
    const all = this.#simulation.api.list("etcdusers");
    const offer = all.length > 0 && offerOf(state);
    for (const user of all) {
      const report = await reconcileUser(client, user, offer, now());
      if (report) await writeReport(client, user, report, now());
    }
  }

  /** With `faults`, the caches may be behind, and any write may be the operator's last. */
  async reconcile(faults) {
    const simulation = this.#simulation;
    const { api, bucket, log } = simulation;
    const write = this.#writer(faults);
    const [client, admin] = [api.client(write), simulation.etcd.admin(write)];
    const { signal } = new AbortController();
    // The model answers for what a member reports over HTTP.
    const { space, dialPeer, peersMet, peersReached, hasV2Keys } = admin;
    const etcd = Object.assign(new EtcdSession(signal), { space, dialPeer, peersMet, peersReached, hasV2Keys });
    const access = {
      client,
      scope,
      memory: new MemoryBudget(),
      kubernetesID: simulation.kubernetesID,
      identityGrants: [{ namespace: "ns", prefix: "bucket" }],
      openStore: async () => bucket.store,
    };
    const pass = { client, etcd, access, signal, faults, now: () => simulation.now };
    try {
      await inSandbox({ simulation, admin, write }, async () => {
        await bucket.reconcile((backup, site) => this.#backUp(pass, backup, site), faults);
        await simulation.sites?.exchange(access, faults);
        await this.#reconcileRestores(pass);
        const { state } = await this.#reconcileCluster(pass);
        if (state) simulation.sites?.update(state);
        if (state) await this.#reconcileUsers(pass, state);
      });
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error;
      const isExpected =
        error instanceof Death || error instanceof ApiError || /^etcdserver|^Deadline exceeded/.test(error.message);
      assert.ok(isExpected, `one bad object: a pass crashed with ${error.stack}`);
      if (error instanceof Death) this.restart();
      log.push(`  (${error.message})`);
    }
    if (this.#violation) throw this.#violation;
  }
}
