// Answers etcd's gRPC methods from the model, so that the operator's own etcd client and logins run for real.
import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { loadSync } from "@grpc/proto-loader";
import { authChanges, authorize, authReads, changeAuth, fail, logIn } from "./etcd-auth.ts";
import { commit, keysAt, revisionOf, snapshotOf } from "./etcd-keys.ts";
import { minorOf } from "./etcd-versions.ts";
import { commonNameAt } from "./tls.ts";

const decimal = (id = "0") => String(BigInt(`0x${id}`));
const hex = (id) => BigInt(id).toString(16);

/** As in the newest patch of each minor version. */
function needs(method, { action }, minor) {
  if (method === "authenticate") return undefined;
  if (["range", "txn", "watch"].includes(method)) return "keys";
  if (method === "status") return minor === 4 ? "root" : minor > 4 && "login";
  if (method === "memberList") return minor > 4 && "login";
  if (method === "alarm" && action === "Get") return minor > 3 && "login";
  return "root";
}

const keyValueOf = ({ key, value, revision, created }) => ({
  key: Buffer.from(key),
  value: Buffer.from(value ?? ""),
  mod_revision: revision,
  create_revision: created,
  version: 1,
  lease: "0",
});

const isIn = ({ key, range_end: end }, name) =>
  end ? name >= String(key) && (end[0] === 0 || name < String(end)) : name === String(key);

/** An etcd snapshot is whole pages and their SHA-256. This one's page holds its number in `simulation.snapshots`. */
export function snapshotFile({ snapshots }, snapshot) {
  const page = Buffer.alloc(512);
  page.writeUInt32BE(snapshots.push(snapshot) - 1);
  return Buffer.concat([page, createHash("sha256").update(page).digest()]);
}

let protocol;

/** Sends the deletions that the model holds whenever it is asked anything, which is all that a restore of keys needs. */
function watchOf(cluster, { responseSerialize }) {
  const call = new Readable({ objectMode: true, read() {} });
  const send = (fields) => call.push(responseSerialize({ header: { revision: revisionOf(cluster) }, ...fields }));
  let next;
  function write({ create_request: created }) {
    if (created) send({ created: true });
    next ??= created.start_revision;
    if (next < cluster.compacted) return send({ canceled: true, compact_revision: cluster.compacted });
    const deletions = cluster.writes.filter(({ revision, value }) => revision >= next && value === undefined);
    if (deletions.length > 0) send({ events: deletions.map((each) => ({ type: "Delete", kv: keyValueOf(each) })) });
    next = revisionOf(cluster) + 1;
    return created ?? send({});
  }
  return Object.assign(call, { write, cancel: () => call.push(null) });
}

function range({ disk: { data } }, request) {
  const revision = Number(request.revision) || Infinity;
  if (revision < data.cluster.compacted) fail("mvcc: required revision has been compacted");
  const header = { cluster_id: decimal(data.cluster.id), revision: revisionOf(data.cluster) };
  if (request.count_only) return { header };
  const found = [...keysAt(data.cluster.writes, revision).values()].filter(({ key }) => isIn(request, key));
  const kvs = found.sort((a, b) => (a.key < b.key ? -1 : 1)).map(keyValueOf);
  return { header, kvs: kvs.slice(0, request.limit), more: kvs.length > request.limit };
}

/** Each method gets `{ simulation, admin, write, at, process, quorate }` and the request. */
const methods = {
  async status({ admin, at, process }) {
    const { id, clusterID, leaderID, revision, learner, alarms, downgrade, ...rest } = await admin.status(at);
    return {
      ...rest,
      header: { member_id: decimal(id), cluster_id: decimal(clusterID), revision },
      leader: decimal(leaderID),
      isLearner: learner,
      raftTerm: 1,
      raftIndex: process.disk.data.applied + 1,
      errors: alarms.map(({ memberID, type }) => `memberID:${decimal(memberID)} alarm:${type.toUpperCase()}`),
      storageVersion: `3.${downgrade?.storageMinor}.0`,
      downgradeInfo: downgrade,
    };
  },
  memberList: async ({ admin, at }) => ({
    members: (await admin.members(at)).map(({ id, name, peerURL, otherPeerURLs = [], clientURL = [], learner }) => ({
      ID: decimal(id),
      name,
      peerURLs: [peerURL, ...otherPeerURLs],
      clientURLs: [clientURL].flat(),
      isLearner: learner,
    })),
  }),
  memberAdd: ({ admin, at }, { peerURLs, isLearner }) => admin.add(at, peerURLs[0], isLearner ? "learner" : "voter"),
  memberPromote: ({ admin, at }, { ID }) => admin.promote(at, hex(ID)),
  memberRemove: ({ admin, at }, { ID }) => admin.remove(at, hex(ID)),
  memberUpdate: ({ admin, at }, { ID, peerURLs }) => admin.setPeerURLs(at, hex(ID), peerURLs),
  moveLeader: ({ admin, at }, { targetID }) => admin.moveLeader(at, hex(targetID)),
  downgrade: ({ admin, at }, { action, version }) =>
    action === "Enable" ? admin.enableDowngrade(at, minorOf(version)) : admin.cancelDowngrade(at),
  async alarm({ admin, at, quorate }, { action, memberID, alarm }) {
    if (action === "Activate") return admin.raise(at, { memberID: hex(memberID), type: alarm });
    if (action !== "Get") return admin.disarm(at);
    const { alarms = [] } = quorate().cluster;
    return { alarms: alarms.map(({ memberID, type }) => ({ memberID: decimal(memberID), alarm: type })) };
  },
  compact({ write, quorate }, { revision }) {
    const { cluster } = quorate();
    if (revision <= cluster.compacted) fail("mvcc: required revision has been compacted");
    write(() => (cluster.compacted = revision));
  },
  authenticate: ({ simulation, process, quorate }, request) => ({
    token: logIn(process, quorate().connected, request, simulation.now),
  }),
  leaseLeases: () => ({ leases: [] }),
  range: ({ process }, request) => range(process, request),
  txn({ simulation, write, process, quorate }, { compare, success, failure }) {
    const { cluster } = quorate();
    const keys = keysAt(cluster.writes);
    if (compare.some(({ key, mod_revision }) => (keys.get(String(key))?.revision ?? 0) !== mod_revision))
      return { responses: failure.map((each) => ({ response_range: range(process, each.request_range) })) };
    const changes = success.map(({ request_put: put, request_delete_range: deletion }) =>
      put ? { key: String(put.key), value: String(put.value) } : { key: String(deletion.key) },
    );
    return write(() => {
      simulation.clients.checkOperatorWrites(cluster, changes);
      commit(cluster, changes);
      simulation.etcd.replicate();
      return { succeeded: true };
    });
  },
};
for (const method of Object.keys(authReads))
  methods[method] = ({ quorate }, request) => authReads[method](quorate().cluster.auth, request);
for (const method of Object.keys(authChanges)) {
  methods[method] = ({ write, process, quorate }, request) => {
    const { connected } = quorate();
    write(() => changeAuth(process, connected, method, request));
  };
}

/** The gRPC client for one address and certificate. `connection` is `{ simulation, admin, write, at }`. */
class Client {
  #connection;

  constructor(connection) {
    this.#connection = connection;
  }

  admit(method, request, metadata) {
    const { simulation, at } = this.#connection;
    const { etcd, now } = simulation;
    const process = etcd.at(at);
    const { cluster, member } = process.disk.data;
    function quorate() {
      if (!etcd.isQuorate(process)) fail("request timed out");
      return { cluster, connected: etcd.connected(cluster) };
    }
    if (member.learner && method !== "status") fail("rpc not supported for learner");
    // etcd confirms a read with a quorum before it looks at the caller.
    if (method === "range") quorate();
    const caller = { token: metadata.get("token"), commonName: commonNameAt(process, at) };
    authorize(process, caller, needs(method, request, minorOf(process.version)), now);
    return { ...this.#connection, process, quorate };
  }

  makeUnaryRequest(_path, _encode, _decode, ...call) {
    this.status(...call);
  }

  snapshot(request, metadata) {
    const read = () => {
      const { simulation, process } = this.admit("snapshot", request, metadata);
      return { blob: snapshotFile(simulation, snapshotOf(process.disk.data)) };
    };
    return Object.assign(Readable.from([0]).map(read), { cancel() {} });
  }

  get watch() {
    const file = createRequire(import.meta.url).resolve("etcd3/proto/rpc.proto");
    protocol ??= loadSync(file, { keepCase: true, longs: String, enums: String, defaults: true });
    return protocol["etcdserverpb.Watch"].Watch;
  }

  makeBidiStreamRequest(_path, _encode, _decode, metadata) {
    return watchOf(this.admit("watch", {}, metadata).quorate().cluster, this.watch);
  }
}
for (const [method, answer] of Object.entries(methods)) {
  Client.prototype[method] = async function (request, metadata, _options, done) {
    try {
      done(null, (await answer(this.admit(method, request, metadata), request)) ?? {});
    } catch (error) {
      done(error);
    }
  };
}

export const etcdClient = (connection) => new Client(connection);
