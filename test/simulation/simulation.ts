// One EtcdCluster with its backups and restores: the models of Kubernetes, etcd and a bucket, under the real operator.
import { ApiServer } from "./api-server.ts";
import { Bucket } from "./bucket.ts";
import { Clients } from "./clients.ts";
import { noAuth } from "./etcd-auth.ts";
import { Etcd } from "./etcd.ts";
import { Nodes } from "./nodes.ts";
import { Operator } from "./operator.ts";
import { checkProtections } from "./protections.ts";

export class Simulation {
  now = Date.parse("2030-01-01T00:00:00Z");
  api = new ApiServer(() => this.now);
  etcd = new Etcd();
  nodes = new Nodes(this);
  bucket = new Bucket(this);
  clients = new Clients(this);
  reportedStopped = new Set();
  operator = new Operator(this);
  random;
  /** The random numbers of the moves on EtcdUsers, in a history that has any. */
  tenants;
  /** The etcd clusters that clients have reached, oldest first. */
  served = [];
  /** Every snapshot that was taken. A file in the bucket holds only its index. */
  snapshots = [];
  /** The writes in the snapshot that a person saved last. */
  backup = [];
  /** The members of the etcd that is imported, if there is one. */
  source;
  /** Whether a spec has ever asked for the cutover. */
  wasCutOver = false;
  /** What the cluster has served with, and no spec has given up since. */
  protections = new Set();
  /** The IDs of the rebuilds that were in a status when it was lost. */
  lostRebuilds = new Set();
  /** The values that fields had before they were dropped from the spec. */
  dropped = {};
  /** Root's tokens, each with the password that it was given for. */
  oldTokens = [];
  /** The UIDs of the EtcdRestores that took the place of one with the same name. */
  createdAgain = new Set();
  /** The spec to which a person would revert. */
  goodSpec;
  log = [];
  /** The steps that the cluster controller has taken. */
  steps = [];
  /** Set by histories that defragment. */
  maintenanceJobs;
  /** Set by histories in which members sicken. It stands in for the probes between passes. */
  vitals;
  /** Set by histories with two sites. It stands in for the job that exchanges records with the other. */
  sites;
  kubernetesID = "home";

  constructor(random, spec) {
    this.random = random;
    this.goodSpec = this.api.create("etcdclusters", { metadata: { name: "db" }, spec }).spec;
    this.bucket.saveByHand({ writes: [], revision: 1, auth: noAuth });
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
    disks.push(...(this.source ?? []).map(({ disk }) => disk));
    const sound = (voter) =>
      disks.some(({ data, corrupt, damagedWal }) => data?.member === voter && !corrupt && !damagedWal);
    return this.etcd.voters(cluster).filter(sound).length;
  }

  reconcile(faults) {
    return this.operator.reconcile(faults);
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
    checkProtections(this, this.clients.write());
  }
}
