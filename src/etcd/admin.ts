/** A client for etcd's status, membership and maintenance calls. IDs are hexadecimal, as etcdctl prints them. */
import type { Etcd3, ICallable, IHashKVResponse } from "etcd3";
import { isEnabled } from "./auth.ts";
import { connect, dialPeer, type Endpoint, hexID, within } from "./connection.ts";
import { type DowngradeState, readDowngradeState } from "./downgrade.ts";
import { isCompacted, isDenial } from "./errors.ts";
import { fencesAmong, isFence } from "./fence.ts";
import { listLeases } from "./leases.ts";
import { httpGet, peersMetIn, peersReachedIn, scrape, type Space, spaceIn } from "./metrics.ts";
import { supports } from "./versions.ts";

export interface MemberStatus {
  id: string;
  clusterID: string;
  /** Absent while the member knows of no leader. */
  leaderID?: string;
  version: string;
  revision: number;
  raftTerm: number;
  raftIndex: number;
  dbSize: number;
  /** Absent before etcd 3.4. */
  dbSizeInUse?: number;
  learner: boolean;
  /** The alarms of the whole cluster. Before etcd 3.4 only the leader is asked, because the call goes through Raft. */
  alarms?: Alarm[];
  /** The numbers of the alarms that only keep writes out (see fence.ts). `alarms` leaves those out. */
  fences?: number[];
  /** Absent before etcd 3.6. */
  downgrade?: DowngradeState;
}

export interface ListedMember {
  id: string;
  /** Empty until the member has started once. */
  name: string;
  peerURL: string;
  /** The operator's members have only one peer URL, but others may have more. */
  otherPeerURLs?: string[];
  clientURLs?: string[];
  learner: boolean;
}

export interface Alarm {
  memberID: string;
  type: "Nospace" | "Corrupt";
}

/** Two hashes can be compared only if both `revision` and `compactRevision` are equal. */
export interface Hash {
  hash: number;
  revision: number;
  compactRevision: number;
}

const readTimeout = 2000;
// etcd 3.4 can drop a change that follows another closely, so a long wait would gain nothing.
const changeTimeout = 3000;
/** The timeout for calls that scan the whole database. */
export const fullScanTimeout = 600_000;

const decimal = (id: string) => BigInt(`0x${id}`).toString();

/** The Status call reports each alarm as text, and omits the member ID if it is 0. */
const alarmsIn = (errors: string[]): Alarm[] =>
  errors.flatMap((line) => {
    const [, id = "0", type] = /(?:memberID:(\d+)\s+)?alarm:(NOSPACE|CORRUPT)/.exec(line) ?? [];
    return type ? [{ memberID: hexID(id), type: type === "NOSPACE" ? "Nospace" : "Corrupt" }] : [];
  });

export type EtcdAdmin = Omit<EtcdSession, "connection" | typeof Symbol.dispose>;

/** Keeps one connection to each member that it is asked about, until it is disposed of. */
export class EtcdSession implements Disposable {
  readonly #connections = new Map<string, Etcd3>();
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  connection(endpoint: Endpoint): Etcd3 {
    this.#signal.throwIfAborted();
    const key = `${endpoint.address} ${endpoint.login ? "with" : "without"} login`;
    const open = this.#connections.get(key) ?? connect(endpoint);
    this.#connections.set(key, open);
    return open;
  }

  async status(at: Endpoint): Promise<MemberStatus> {
    const status = await this.connection(at).maintenance.status(within(readTimeout));
    let alarms: Alarm[] | undefined;
    if (supports(status.version, "alarmsInStatus")) alarms = alarmsIn(status.errors);
    else if (status.leader === status.header.member_id) alarms = await this.alarms(at).catch(() => undefined);
    return {
      id: hexID(status.header.member_id),
      clusterID: hexID(status.header.cluster_id),
      leaderID: status.leader === "0" ? undefined : hexID(status.leader),
      version: status.version,
      revision: Number(status.header.revision),
      raftTerm: Number(status.raftTerm),
      raftIndex: Number(status.raftIndex),
      dbSize: Number(status.dbSize),
      dbSizeInUse: Number(status.dbSizeInUse) || undefined,
      learner: status.isLearner,
      alarms: alarms?.filter((alarm) => !isFence(alarm)),
      fences: fencesAmong(alarms),
      downgrade: supports(status.version, "downgrade")
        ? await readDowngradeState(this.connection(at), within(readTimeout))
        : undefined,
    };
  }

  /** Whether a linearizable read succeeds: proof of quorum, and that this member has caught up. */
  async hasQuorum(at: Endpoint): Promise<boolean> {
    return (await this.read(at)) !== "failed";
  }

  /** The same read. `denied` proves quorum too, and shows that authentication is on and refuses the caller. */
  async read(at: Endpoint): Promise<"served" | "denied" | "failed"> {
    try {
      await this.connection(at).kv.range({ key: Buffer.from("health"), count_only: true }, within(readTimeout));
      return "served";
    } catch (error) {
      // etcd checks permissions only after it has confirmed the read with a quorum.
      return isDenial(error) ? "denied" : "failed";
    }
  }

  /** Whether authentication is on. */
  authenticates(at: Endpoint): Promise<boolean> {
    return isEnabled(this.connection(at));
  }

  /** A text that changes with each change to users and roles, and when authentication is turned on or off. */
  async authRevision(at: Endpoint): Promise<string> {
    const { enabled, authRevision } = await this.connection(at).auth.authStatus(within(readTimeout));
    return `${authRevision}/${enabled ? "on" : "off"}`;
  }

  /** The TTL that each lease was granted with, or undefined if there are more than `most`. */
  leases(at: Endpoint, most: number) {
    return listLeases(this.connection(at), most, readTimeout);
  }

  async members(at: Endpoint): Promise<ListedMember[]> {
    const { members } = await this.connection(at).cluster.memberList({}, within(readTimeout));
    return members.map(({ ID, name, peerURLs, clientURLs, isLearner }) => ({
      id: hexID(ID),
      name,
      peerURL: peerURLs[0] ?? "",
      otherPeerURLs: peerURLs.slice(1),
      clientURLs,
      learner: isLearner,
    }));
  }

  #readDeadline(): AbortSignal {
    return AbortSignal.any([this.#signal, AbortSignal.timeout(readTimeout)]);
  }

  /** The peers that the member has been connected to, or undefined where its release does not report them. */
  async peersMet(at: Endpoint): Promise<string[] | undefined> {
    return peersMetIn(await scrape(at, this.#readDeadline()));
  }

  /** The peers whose peer URLs the member has reached by itself, or undefined if its metrics cannot be read. */
  async peersReached(at: Endpoint): Promise<string[] | undefined> {
    return peersReachedIn(await scrape(at, this.#readDeadline()).catch(() => ""));
  }

  /** Connects to a peer URL as a member with these certificates would, and rejects with the cause if that fails. */
  dialPeer(at: Endpoint): Promise<void> {
    return dialPeer(at, this.#readDeadline());
  }

  async space(at: Endpoint): Promise<Space> {
    return spaceIn(await scrape(at, this.#readDeadline()));
  }

  /** Needs no quorum. False where the v2 API is off. */
  async hasV2Keys(at: Endpoint): Promise<boolean> {
    const response = await httpGet(at, "/v2/keys", this.#readDeadline());
    // The response starts with the root's children, so its first bytes are enough however many keys there are.
    let start = "";
    for await (const chunk of response) if ((start += String(chunk)).length > 100) break;
    // v2 authentication is turned on only by someone who uses the v2 store.
    if (response.statusCode === 401) return true;
    if (response.statusCode !== 200 && response.statusCode !== 404)
      throw new Error(`the v2 API answered ${response.statusCode}`);
    return start.includes('"nodes":[');
  }

  async add(at: Endpoint, peerURL: string, role: "learner" | "voter") {
    const request = { peerURLs: [peerURL], isLearner: role === "learner" };
    await this.connection(at).cluster.memberAdd(request, within(changeTimeout));
  }

  async promote(at: Endpoint, id: string) {
    await this.connection(at).cluster.memberPromote({ ID: decimal(id) }, within(changeTimeout));
  }

  async remove(at: Endpoint, id: string) {
    await this.connection(at).cluster.memberRemove({ ID: decimal(id) }, within(changeTimeout));
  }

  async moveLeader(at: Endpoint, id: string) {
    await this.connection(at).maintenance.moveLeader({ targetID: decimal(id) }, within(changeTimeout));
  }

  async setPeerURLs(at: Endpoint, id: string, peerURLs: string[]) {
    await this.connection(at).cluster.memberUpdate({ ID: decimal(id), peerURLs }, within(changeTimeout));
  }

  /** Makes every member take a Raft snapshot and convert its data to the format of this earlier minor version. */
  async enableDowngrade(at: Endpoint, minor: number) {
    const request = { action: "Enable", version: `3.${minor}` } as const;
    await this.connection(at).maintenance.downgrade(request, within(changeTimeout));
  }

  async cancelDowngrade(at: Endpoint) {
    await this.connection(at).maintenance.downgrade({ action: "Cancel" }, within(changeTimeout));
  }

  /** Needs quorum. */
  async alarms(at: Endpoint): Promise<Alarm[]> {
    const { alarms } = await this.connection(at).maintenance.alarm({ action: "Get" }, within(readTimeout));
    return alarms.map(({ memberID, alarm }) => ({ memberID: hexID(memberID), type: alarm as Alarm["type"] }));
  }

  async #setAlarm(at: Endpoint, action: "Activate" | "Deactivate", { memberID, type }: Alarm) {
    const request = { action, memberID: decimal(memberID), alarm: type };
    await this.connection(at).maintenance.alarm(request, within(changeTimeout));
  }

  raise(at: Endpoint, alarm: Alarm) {
    return this.#setAlarm(at, "Activate", alarm);
  }

  disarm(at: Endpoint, alarm: Alarm) {
    return this.#setAlarm(at, "Deactivate", alarm);
  }

  /**
   * Resolves once this member has dropped the history or, unless `physical`, has agreed to. It is no error if someone
   * else requested the compaction first.
   */
  async compact(at: Endpoint, revision: number, { physical = true } = {}) {
    try {
      await this.connection(at).kv.compact({ revision, physical }, within(physical ? fullScanTimeout : changeTimeout));
    } catch (error) {
      if (!isCompacted(error)) throw error;
    }
  }

  /** The member serves no requests while this runs, and it continues even if the caller disconnects. */
  async defragment(at: Endpoint) {
    await this.connection(at).maintenance.defragment(within(fullScanTimeout));
  }

  /** Hashes the data at `revision`, or at the member's newest revision by default. */
  async hash(at: Endpoint, revision?: number): Promise<Hash> {
    // etcd3's own `hashKV` misspells the call.
    const client: ICallable<unknown> = this.connection(at).maintenance["client"];
    const reply = await client.exec<IHashKVResponse>("Maintenance", "HashKV", { revision }, within(fullScanTimeout));
    return {
      hash: Number(reply.hash),
      revision: revision ?? Number(reply.header.revision),
      compactRevision: Number(reply.compact_revision),
    };
  }

  [Symbol.dispose]() {
    for (const connection of this.#connections.values()) connection.close();
    this.#connections.clear();
  }
}
