// A model of etcd's membership rules. A disk holds a member's identity and a prefix of its cluster's log.
import assert from "node:assert/strict";
import { fail, noAuth } from "./etcd-auth.ts";
import { revisionOf } from "./etcd-keys.ts";
import { checkStart, joinProblem, minorOf, monitorVersions } from "./etcd-versions.ts";
import { admits } from "./tls.ts";

const hostOf = (peerURL) => /\/\/([^.:]+)/.exec(peerURL)[1];
const inUse = 16_384;
/** `bulk` is the size of the live data and of each revision, in a history that fills the database. */
export const bytesOf = (cluster) =>
  inUse + (cluster.bulk ? cluster.bulk.live + cluster.bulk.each * (revisionOf(cluster) - (cluster.compacted ?? 0)) : 0);
const hasLearners = (version) => Number(version.split(".")[1]) >= 4;

export class Etcd {
  clusters = new Map();
  /**
   * One for each etcd container that runs: `{ ip, disk, version, reachable(), stopping(), serves, unblock() }`.
   * One that is `misled` counts sound peers as inactive.
   */
  processes = new Set();
  #ids = 0;

  #newCluster(token, peerURLs, data) {
    const members = peerURLs.map((peerURL) => ({ id: this.#newID(), name: "", peerURL, learner: false }));
    this.clusters.set(token, { id: this.#newID(), members, writes: [], auth: noAuth, ...data });
    return this.clusters.get(token);
  }

  /** Keeps this model's IDs apart from another's. */
  skipIDs(count) {
    this.#ids += count;
  }

  #newID() {
    return (0xa00 + this.#ids++).toString(16);
  }

  #enter(disk, cluster, member) {
    // A learner that never got as far as telling its name has no vote, and nothing rests on its log.
    const isUnknown = member.learner && member.name === "";
    assert.ok(
      !member.hadDisk || isUnknown,
      `bootstrap once: ${hostOf(member.peerURL)} started again on an empty directory`,
    );
    member.hadDisk = true;
    disk.data = {
      cluster,
      member,
      snapshotOf: cluster.snapshotOf,
      applied: 0,
      auth: noAuth,
      view: cluster.members.map((known) => ({ ...known })),
    };
  }

  /** Like etcd, this does not notice if the members of one cluster are restored from different snapshots. */
  restore(disk, flags, snapshot) {
    const { writes, auth, revision, request } = snapshot;
    const [token, own] = [flags["initial-cluster-token"], flags["initial-advertise-peer-urls"]];
    const peerURLs = flags["initial-cluster"].split(",").map((pair) => pair.split("=")[1]);
    const begun = peerURLs.length > 1 && this.clusters.get(token);
    const firstRevision = revision + Number(flags["bump-revision"] ?? 0);
    const data = { origin: "snapshot", writes: [...writes], auth, firstRevision, compacted: firstRevision, request };
    const cluster =
      begun || this.#newCluster(token, peerURLs, { ...data, alarms: snapshot.fences, restoredFrom: snapshot });
    const member = cluster.members[peerURLs.indexOf(own)];
    // A seed whose Pod is created again is restored again. It must then never become a member.
    cluster.unsound ||= member.hadDisk || writes.length !== cluster.writes.length;
    member.hadDisk = false;
    this.#enter(disk, cluster, member);
    Object.assign(disk.data, { applied: writes.length, auth, checksum: `checksum of ${writes.length} writes` });
  }

  /** Gives the reason why etcd exits at once, if it does. */
  open(disk, flags, version) {
    if (disk.corrupt) return "panic: bbolt: invalid database";
    if (disk.damagedWal) return "wal: crc mismatch";
    if (disk.data) return checkStart(disk.data, version);
    const own = flags["initial-advertise-peer-urls"];
    const peerURLs = flags["initial-cluster"].split(",").map((pair) => pair.split("=")[1]);
    let cluster;
    if (flags["initial-cluster-state"] === "new") {
      const token = `${flags["initial-cluster-token"]} ${peerURLs.toSorted().join()}`;
      cluster = this.clusters.get(token) ?? this.#newCluster(token, peerURLs, { origin: "empty" });
    } else {
      const informs = ({ disk: { data }, reachable }) =>
        reachable() && data.member.peerURL !== own && peerURLs.includes(data.member.peerURL);
      cluster = [...this.processes].find(informs)?.disk.data.cluster;
      if (!cluster) return "cannot fetch cluster info from peer urls";
      if (cluster.members.length !== peerURLs.length) return "member count is unequal";
      if (joinProblem(cluster, version)) return joinProblem(cluster, version);
      checkStart({ cluster, snapshotOf: cluster.snapshotOf }, version);
    }
    const member = cluster.members.find(({ peerURL }) => peerURL === own);
    if (!member) return "the member has been permanently removed from the cluster";
    return this.#enter(disk, cluster, member);
  }

  /** Adds a voter without the operator, as a StatefulSet's start script may. */
  addVoter(cluster, disk, peerURL) {
    cluster.members.push({ id: this.#newID(), name: "", peerURL, learner: false });
    this.#enter(disk, cluster, cluster.members.at(-1));
  }

  connected(cluster) {
    const inside = ({ disk: { data }, reachable }) =>
      data.cluster === cluster && cluster.members.includes(data.member) && reachable();
    return [...this.processes].filter((process) => inside(process) && !process.disk.isCutOff);
  }

  voters(cluster) {
    return cluster.members.filter(({ learner }) => !learner);
  }

  /** `lasting` leaves out members that have been told to stop. */
  hasQuorum(cluster, lasting = false) {
    const voting = this.connected(cluster).filter(
      (each) => !each.disk.data.member.learner && !(lasting && each.stopping()),
    );
    return voting.length > this.voters(cluster).length / 2;
  }

  /** With quorum, a leader is elected, and every connected member catches up and begins to serve. */
  replicate() {
    for (const cluster of this.clusters.values()) {
      if (!this.hasQuorum(cluster)) continue;
      const connected = this.connected(cluster);
      const voting = connected.map(({ disk }) => disk.data.member).filter(({ learner }) => !learner);
      if (!voting.includes(cluster.leader)) cluster.leader = voting[0];
      for (const each of connected) each.disk.data.member.name = each.name;
      monitorVersions(cluster, connected);
      const view = cluster.members.map((known) => ({ ...known }));
      for (const each of connected) {
        Object.assign(each.disk.data, { applied: cluster.writes.length, auth: cluster.auth, view });
        each.serves = true;
      }
    }
  }

  isQuorate(process) {
    const { cluster } = process.disk.data;
    return process.serves && this.connected(cluster).includes(process) && this.hasQuorum(cluster);
  }

  at(endpoint) {
    const process = [...this.processes].find(({ ip }) => endpoint.address === `${ip}:2379`);
    if (process && !admits(process, endpoint)) throw new Error("Deadline exceeded, as the TLS handshake failed");
    if (!process?.serves || !process.reachable() || process.unblock) throw new Error("Deadline exceeded");
    return process;
  }

  /** The operator's connection. Every change goes through `write`, which may check it or make it fail. */
  admin(write) {
    const change =
      (apply) =>
      async (endpoint, ...details) => {
        const process = this.at(endpoint);
        if (!this.isQuorate(process)) throw new Error("etcdserver: request timed out");
        const { cluster } = process.disk.data;
        write(() => {
          apply(cluster, process, ...details);
          // Those that committed the change know of it, even if it leaves them without quorum.
          for (const each of this.connected(cluster))
            each.disk.data.view = cluster.members.map((known) => ({ ...known }));
        });
      };
    const memberOf = ({ members }, id) => members.find((member) => member.id === id) ?? fail("member not found");
    const isUp = (cluster, member) => this.connected(cluster).some(({ disk }) => disk.data.member === member);
    return {
      status: async (endpoint) => {
        const process = this.at(endpoint);
        const { cluster, member, applied } = process.disk.data;
        const leaderID = this.isQuorate(process) ? cluster.leader?.id : undefined;
        const { id, learner } = member;
        const space = {
          dbSize: bytesOf(cluster) + (process.disk.data.fragmentation ?? 0),
          dbSizeInUse: bytesOf(cluster),
          alarms: cluster.alarms ?? [],
        };
        return {
          id,
          learner,
          leaderID,
          clusterID: cluster.id,
          version: process.version,
          revision: revisionOf(cluster, applied),
          downgrade:
            minorOf(process.version) >= 6
              ? { enabled: Boolean(cluster.downgradingTo), storageMinor: process.disk.data.storage ?? 0 }
              : undefined,
          ...space,
        };
      },
      hasQuorum: async (endpoint) => this.isQuorate(this.at(endpoint)),
      space: async (endpoint) => {
        const { isCutOff, data } = this.at(endpoint).disk;
        return { watchers: isCutOff ? 1 : undefined, written: data.cluster.written };
      },
      dialPeer: async () => undefined,
      peersReached: async (endpoint) =>
        this.connected(this.at(endpoint).disk.data.cluster).map(({ disk }) => disk.data.member.id),
      members: async (endpoint) => this.at(endpoint).disk.data.view,
      peersMet: async (endpoint) => {
        const { cluster, member } = this.at(endpoint).disk.data;
        return this.connected(cluster).flatMap(({ disk }) => (disk.data.member === member ? [] : disk.data.member.id));
      },
      alarms: async () => [],
      hasV2Keys: async () => false,
      raise: change((cluster, _, alarm) => (cluster.alarms = [...(cluster.alarms ?? []), alarm])),
      disarm: change((cluster) => (cluster.alarms = [])),
      compact: async (endpoint) => void this.at(endpoint),
      // The member answers nobody until its `unblock` is called, whatever becomes of the caller.
      defragment: async (endpoint) => {
        const process = this.at(endpoint);
        process.overfilled = process.disk.freeSpace < inUse;
        await new Promise((resolve) => (process.unblock = resolve));
        process.unblock = undefined;
        if (!this.processes.has(process)) throw new Error("connection reset");
        process.disk.data.fragmentation = 0;
      },
      add: change((cluster, { version, misled }, peerURL, role) => {
        const learner = role === "learner" && hasLearners(version);
        if (cluster.members.some((member) => member.peerURL === peerURL)) fail("Peer URLs already exists");
        if (misled || !this.voters(cluster).every((voter) => isUp(cluster, voter))) fail("unhealthy cluster");
        if (learner && cluster.members.some((member) => member.learner)) fail("too many learner members in cluster");
        cluster.members.push({ id: this.#newID(), name: "", peerURL, learner });
      }),
      promote: change((cluster, _, id) => {
        const member = memberOf(cluster, id);
        if (!isUp(cluster, member)) fail("can only promote a learner member which is in sync with leader");
        member.learner = false;
      }),
      // etcd has a check of its own here. It is left out, so that the operator's must hold by itself.
      remove: change((cluster, { misled }, id) => {
        if (misled) fail("unhealthy cluster");
        cluster.members.splice(cluster.members.indexOf(memberOf(cluster, id)), 1);
      }),
      moveLeader: change((cluster, _, id) => (cluster.leader = memberOf(cluster, id))),
      enableDowngrade: change((cluster, _, minor) => {
        if (cluster.downgradingTo) fail("cluster has a downgrade job in progress");
        if (minor !== cluster.version - 1) fail("invalid downgrade target version");
        cluster.downgradingTo = minor;
      }),
      cancelDowngrade: change((cluster) => (cluster.downgradingTo = undefined)),
      setPeerURLs: change((cluster, _, id, [peerURL, ...otherPeerURLs]) =>
        Object.assign(memberOf(cluster, id), { peerURL, otherPeerURLs }),
      ),
    };
  }
}
