// Two sites and their bucket, with clients that write to any member that takes writes, by its Service or by its name.
import assert from "node:assert/strict";
import { generateIdentity } from "age-encryption";
import { promotionValue } from "../../../src/api/site.ts";
import { reasonNotToPromote } from "../../../src/cli/plugin/promote.ts";
import { annotationKeys } from "../../../src/resources/cluster/annotations.ts";
import { parseKeys } from "../../../src/snapshots/formats/encryption-keys.ts";
import { memoryStore } from "../../snapshots/memory-store.ts";
import { onClaims } from "../directed.ts";
import { commit, fencesOf } from "../etcd-keys.ts";
import { Site } from "./site.ts";

const key = await generateIdentity();
const keys = parseKeys("the key", { key: Buffer.from(key) });

/** So many undisturbed passes may go by before a site that was replaced refuses writes. */
const passesToStop = 6;

export const large = { live: 300 * 2 ** 20, each: 0 };

export class World {
  sites = [];
  snapshots = [];
  log = [];
  key = key;
  keys = keys;
  store = memoryStore({ now: () => this.sites[0].now });
  /** The etcd clusters that have taken writes as the primary, oldest first. */
  history = [];
  /** The acknowledged writes that the newest of those must have. */
  owed = [];
  /** The acknowledged writes that a failover has left behind, each with its site. */
  leftBehind = [];
  /** The writes that the store held when a person last asked for a promotion. */
  #storedAtPromotion;
  /** Makes the database large, as `bytesOf` reads it. */
  bulk;
  #serial = 0;

  /** Without `primary`, the sites have no `spec.site`. */
  constructor(random, spec = {}, names = ["paris", "lyon"]) {
    this.random = random;
    for (const name of names) this.addSite(name, { ...spec, site: { name, primary: "paris", backupName: "stream" } });
  }

  addSite(place, spec) {
    const site = new Site(place, this, { ...onClaims, ...spec });
    site.now = this.sites[0]?.now ?? site.now;
    site.clients.write = () => this.#write(site);
    site.clients.onlyOn = ({ data }) =>
      this.owed.findLast(
        (write) =>
          data.cluster.writes.includes(write) &&
          data.cluster === this.history.at(-1) &&
          site.etcd.voters(data.cluster).includes(data.member) &&
          site.soundVoters(data.cluster) === 1,
      );
    this.sites.push(site);
    return site;
  }

  get records() {
    const stored = [...this.store.objects.values()].filter((object) => object.key.includes("record_"));
    return stored.map(({ bytes }) => JSON.parse(String(bytes))).sort((a, b) => a.sequence - b.sequence);
  }

  get primary() {
    return this.sites.find(({ name }) => name === this.records.at(-1)?.primary.name);
  }

  #storedWrites(site) {
    const snapshots = [...this.store.objects.values()].filter(({ plain }) => plain);
    return new Set(snapshots.flatMap(({ key: path }) => site.bucket.read({ s3: { path } }, Infinity).writes));
  }

  /** Does what `kubectl etcd promote` does. */
  promote(site, force = false) {
    const { metadata, status = {} } = site.cluster;
    if (reasonNotToPromote({ name: "db", status }, force)) return false;
    this.#storedAtPromotion ??= this.#storedWrites(site);
    const annotations = { [annotationKeys.promote]: promotionValue(metadata.uid, status.site) };
    return Boolean(site.api.patch("etcdclusters", "db", { metadata: { annotations } }));
  }

  #moveTo(site, cluster) {
    const [before, present] = [this.history.at(-1), new Set(cluster.writes)];
    const lost = this.owed.filter((write) => !present.has(write));
    assert.ok(!before || cluster.origin === "snapshot", `bootstrap once: ${site.name} serves an empty cluster`);
    const wasPromoted = this.records.some(({ kind, term }) => kind === "Promotion" && term > (before?.term ?? 0));
    assert.ok(wasPromoted || lost.length === 0, `writes: ${site.name} lacks ${lost.length} acknowledged writes`);
    assert.ok(
      !lost.some((write) => this.#storedAtPromotion?.has(write)),
      "newest copy: a failover lost a stored write",
    );
    if (before && !wasPromoted) {
      assert.ok(!before.site.etcd.hasQuorum(before), `two histories: ${before.site.name} still has quorum`);
      assert.equal(cluster.firstRevision, cluster.restoredFrom.revision, "a switchover has bumped the revision");
      assert.ok(before.auth.revision <= cluster.auth.revision, "a switchover has lost a change to users");
    }
    if (before) before.wasDeposed = wasPromoted;
    this.leftBehind.push(...lost.map((write) => ({ write, site: before.site })));
    this.owed = this.owed.filter((write) => present.has(write));
    this.#storedAtPromotion = wasPromoted ? undefined : this.#storedAtPromotion;
    Object.assign(cluster, { bulk: this.bulk, site, term: site.cluster.status?.site?.term ?? 0 });
    this.history.push(cluster);
    site.served.push(cluster);
  }

  #write(site) {
    const named = site.api
      .list("pods", "app=etcd")
      .map(({ metadata }) => site.nodes.sandboxes.get(metadata.uid)?.process);
    const process = named.find(
      (each) =>
        each &&
        site.etcd.isQuorate(each) &&
        site.api.get("pods", each.name).metadata.annotations[annotationKeys.clusterID],
    );
    const { cluster } = process?.disk.data ?? {};
    if (!cluster || fencesOf(cluster).length > 0) return undefined;
    if (!this.history.includes(cluster)) this.#moveTo(site, cluster);
    const [write] = commit(cluster, [{ key: `/key/${this.#serial % 4}`, value: `value ${this.#serial++}` }]);
    site.etcd.replicate();
    if (cluster === this.history.at(-1)) return void this.owed.push(write);
    assert.ok(cluster.wasDeposed, `two histories: ${site.name} takes writes after it has handed over`);
    cluster.calmPasses = site.calmPasses > 0 ? (cluster.calmPasses ?? 0) + 1 : 0;
    assert.ok(
      cluster.calmPasses <= passesToStop,
      `two histories: ${site.name} takes writes although it can read the store`,
    );
    this.leftBehind.push({ write, site });
    return undefined;
  }

  async round(faults = false, milliseconds = 500) {
    for (const site of this.sites) {
      if (site.isOff) site.now += milliseconds;
      else {
        site.calmPasses = faults || site.isCutOff ? 0 : (site.calmPasses ?? 0) + 1;
        await site.reconcile(faults);
        site.advance(faults ? 0.8 : 1, milliseconds);
      }
    }
  }

  async until(check, what, rounds = 150) {
    for (let left = rounds; !check(); left--) {
      const states = () =>
        this.sites.map(
          ({ name, cluster: { status } }) =>
            `${String(name)}: ${JSON.stringify([status?.site, status?.procedures, status?.conditions?.map(({ type, status, reason, message }) => [type, status, reason, message].join(" "))])}`,
        );
      if (left === 0) assert.fail(`never ${what}\n${states().join("\n")}`);
      await this.round(
        false,
        left < rounds - 60 && !this.sites.some(({ cluster }) => cluster.status?.site?.handover) ? 5000 : 500,
      );
    }
  }

  /** Waits until this site serves, and the other could take over. */
  async settlesAt(primary) {
    const isDone = (site) =>
      site.cluster.status?.observedGeneration === site.cluster.metadata.generation &&
      site.cluster.status.state === (site === primary ? "Settled" : "Standby") &&
      site.condition("Promotable")?.status === "True";
    await this.until(
      () => this.sites.every(isDone) && this.history.at(-1)?.site === primary,
      `settled at ${primary.name}`,
    );
  }

  /** A write that a failover left behind stays on its site's PVCs. */
  checkLeftBehind() {
    for (const { write, site } of this.leftBehind)
      assert.ok(
        site.clients.copies().some(({ disk, writes }) => disk && writes.includes(write)),
        `last copy: ${site.name} lost a write that only it had`,
      );
  }

  isStored(write) {
    return this.#storedWrites(this.sites[0]).has(write);
  }
}
