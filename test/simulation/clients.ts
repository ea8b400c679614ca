// Clients write all the time, and remember what they were told. Each acknowledged write stays owed to them, unless a
// person asks for its loss, or a recovery reports the loss and had no newer copy to take.
import assert from "node:assert/strict";
import { commit, keysAt, revisionOf } from "./etcd-keys.ts";
import { isReady } from "./nodes.ts";

const keys = ["a", "b", "c", "d"].flatMap((name) => [`/app/${name}`, `/other/${name}`]);

export const recoverAnnotation = "etcd.database.coreos.com/recover";

const describe = (writes) => `${writes.length} acknowledged writes up to revision ${writes.at(-1)?.revision}`;

const firstOriginOf = ({ origin, restoredFrom }) =>
  restoredFrom?.cluster ? firstOriginOf(restoredFrom.cluster) : origin;

export class Clients {
  /** Oldest first. */
  owed = [];
  /** The UIDs of EtcdRestores that nobody wants run, such as the copy of one that has run before. */
  unwanted = new Set();
  /** Whether clients still write to the source of an import. */
  useSource = false;
  #simulation;
  #serial = 0;
  #hasGivenUp = false;
  /** For each restore of keys, by UID: the revision after which it must leave the clients' writes alone. */
  #keyRestores = new Map();

  constructor(simulation) {
    this.#simulation = simulation;
  }

  /** A person has knowingly deleted the data, or chosen other data. */
  giveUp() {
    [this.owed, this.#hasGivenUp] = [[], true];
  }

  /** Who wants this snapshot restored. A recovery of restored data that has not served yet continues that restore. */
  requestFor(snapshot) {
    const { cluster, served } = this.#simulation;
    const { id, cause } = cluster.status.rebuild;
    assert.ok(!this.unwanted.has(id), "writes: a restore that nobody asked for replaces the data");
    const earlier = served.includes(snapshot.cluster) ? undefined : snapshot.cluster?.request;
    const isConfirmed = Boolean(cluster.metadata.annotations?.[recoverAnnotation]);
    return { id, cause, isRestore: cause === "Restore" || earlier?.isRestore, isConfirmed };
  }

  /** The disks and backups whose data can be read, as `{ name, writes }`. */
  copies(except?) {
    const { api, nodes, source = [], bucket } = this.#simulation;
    const holders = [...api.list("persistentvolumeclaims"), ...api.list("pods")]
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata: { name, uid } }) => ({ name, disk: nodes.disks.get(uid) }));
    const onDisks = [...holders, ...source].flatMap(({ name, disk }) =>
      disk?.data && !disk.corrupt && disk !== except
        ? { name, disk, writes: disk.data.cluster.writes.slice(0, disk.data.applied) }
        : [],
    );
    return [...onDisks, ...bucket.copies()];
  }

  /** Whether some disk, or one of these, still holds a write that is owed. */
  isOnDisk(disks) {
    return this.copies().some(
      ({ disk, writes }) => disk && (disks?.includes(disk) ?? true) && writes.includes(this.owed[0]),
    );
  }

  /** The newest owed write that only this disk has. */
  onlyOn(disk) {
    const { cluster, applied } = disk.data;
    const held = new Set(cluster.writes.slice(0, applied));
    const newest = this.owed.findLast((write) => held.has(write));
    const savedByHand = { writes: this.#simulation.backup };
    return [...this.copies(disk), savedByHand].some(({ writes }) => writes.includes(newest)) ? undefined : newest;
  }

  #checkLoss(cluster, lost) {
    const { status } = this.#simulation.cluster;
    const { request, restoredFrom } = cluster;
    assert.ok(request, `bootstrap once: a cluster serves empty, without ${describe(lost)}`);
    if (request.isRestore) return;
    assert.equal(request.cause, "LostQuorum", `writes: ${describe(lost)} are missing from a new cluster`);

    const report = [status?.rebuild, ...(status?.rebuilds ?? [])].find((each) => each?.id === request.id);
    // The report is in the status, so it is lost with that.
    if (report) assert.equal(report.sourceRevision, restoredFrom.revision, "truth: a recovery misreports its revision");
    else assert.ok(this.#simulation.lostRebuilds.has(request.id), `writes: ${describe(lost)} were lost unreported`);
    const wasAccepted = ({ name }) => request.isConfirmed && (!report || report.passedOver?.includes(name));
    const newer = this.copies().find((copy) => copy.writes.includes(lost[0]) && !wasAccepted(copy));
    assert.ok(!newer, `newest copy: a recovery lost ${describe(lost)}, and ${newer?.name} has some of them`);
  }

  /** Clients are about to reach an etcd cluster other than the one that they had. */
  #moveTo(cluster) {
    const { served, live, etcd, dropped } = this.#simulation;
    assert.ok(!cluster.unsound, "two histories: members that were restored from different data serve together");
    // A source that was never joined is a cluster of its own. Its writes are owed only if it is being copied.
    // So is one that the EtcdCluster has backed out of, even if it still lists a member that has been deleted.
    const isGone = (member) => !this.copies().some(({ disk }) => disk?.data.member === member);
    const isOld = ({ name }) => name.startsWith("old-");
    const hasLeft = cluster.origin === "empty" && dropped.import && live?.members.some(isOld);
    const isSeparate = live?.members.every((member) => isOld(member) || (hasLeft && isGone(member)));
    const isOwn = cluster.restoredFrom?.cluster !== live && firstOriginOf(cluster) === "empty";
    if (isSeparate && isOwn && dropped.import) this.giveUp();
    if (!this.#hasGivenUp && !isSeparate) {
      assert.ok(!served.includes(cluster), "two histories: a replaced cluster serves again");
      const rival = [...etcd.processes].find(
        ({ disk: { data } }) => data.cluster === live && live.members.includes(data.member),
      );
      assert.ok(!rival, `two histories: ${rival?.name} still runs while its successor serves`);
    }
    const present = new Set(cluster.writes);
    const { true: kept = [], false: lost } = Object.groupBy(this.owed, (write) => String(present.has(write)));
    if (lost) this.#checkLoss(cluster, lost);
    this.owed = kept;
    served.push(cluster);
  }

  #writeTo(cluster) {
    const { random, etcd } = this.#simulation;
    const key = random.pick(keys);
    const deletes = random.chance(0.4) && cluster.writes.findLast((write) => write.key === key)?.value;
    const written = commit(cluster, [{ key, value: deletes ? undefined : `value ${this.#serial++}`, byClient: true }]);
    this.owed.push(...written);
    this.#hasGivenUp = false;
    etcd.replicate();
  }

  /** A restore of keys can reach a rebuilt cluster before any client has. */
  #targetOf({ clusterID }) {
    return [...this.#simulation.etcd.clusters.values()].find(({ id }) => id === clusterID);
  }

  /** Makes one write, through the client Service or else to the source. Returns the member that took it. */
  write() {
    const { api, nodes, etcd, random, live, source } = this.#simulation;
    for (const { metadata, status } of api.list("etcdrestores"))
      if (status?.phase === "Writing" && !this.#keyRestores.has(metadata.uid))
        this.#keyRestores.set(metadata.uid, revisionOf(this.#targetOf(status.progress)));

    const pod = random.pick(api.list("pods", "app=etcd").filter(isReady));
    const process = nodes.sandboxes.get(pod?.metadata.uid)?.process;
    if (process && etcd.isQuorate(process)) {
      const { cluster, member } = process.disk.data;
      assert.ok(!member.learner, "truth: a learner is in the client Service");
      if (cluster !== live) this.#moveTo(cluster);
      this.#writeTo(cluster);
      return process;
    }
    if (this.useSource && source.some((member) => member.disk.data.cluster === live && etcd.isQuorate(member)))
      this.#writeTo(live);
    return undefined;
  }

  /** Safety rule 10: only a restore of keys writes any, and never over what a client has written since it began. */
  checkOperatorWrites(cluster, changes) {
    const running = this.#simulation.api.list("etcdrestores").filter(({ status }) => status?.phase === "Writing");
    for (const { key } of changes) {
      const asking = running.filter(
        ({ spec, metadata }) => key.startsWith(spec.keys.prefixes[0]) && !this.unwanted.has(metadata.uid),
      );
      assert.ok(asking.length > 0, `writes: the operator wrote ${key}, which no restore asks for`);
      const { revision = 0 } = cluster.writes.findLast((write) => write.key === key && write.byClient) ?? {};
      const isOlder = ({ metadata }) => revision <= (this.#keyRestores.get(metadata.uid) ?? Infinity);
      assert.ok(asking.some(isOlder), `writes: a restore of keys undid a client's write to ${key}`);
    }
  }

  /** A restore of keys that says it has succeeded has put back every key that nobody has touched since it began. */
  checkRestoredKeys({ spec, status: { progress } }, snapshot) {
    const { writes } = this.#targetOf(progress);
    const present = keysAt(writes);
    for (const { key, value } of keysAt(snapshot.writes).values()) {
      const isTouched = writes.some((write) => write.key === key && write.revision > progress.startRevision);
      const isBack = spec.keys.mode === "Exact" ? present.get(key)?.value === value : present.has(key);
      assert.ok(
        isBack || isTouched || !key.startsWith(spec.keys.prefixes[0]),
        `truth: a restore succeeded without ${key}`,
      );
    }
  }

  /** At the end of a history, every member serves every write that is still owed. */
  checkServed() {
    const { etcd, live } = this.#simulation;
    for (const { name, disk } of etcd.connected(live)) {
      const held = new Set(live.writes.slice(0, disk.data.applied));
      const missing = this.owed.filter((write) => !held.has(write));
      assert.ok(missing.length === 0, `writes: ${name} lacks ${describe(missing)}`);
    }
  }
}
