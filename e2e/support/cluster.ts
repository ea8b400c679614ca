import assert from "node:assert/strict";
import type { Etcd3, IMember } from "etcd3";
import type { Json } from "../lab/api.ts";
import { eventually, type PollOptions } from "../lab/eventually.ts";
import { connectTo, type ClientTls, type Connection } from "./etcd.ts";
import { conditionOf, isReady, type Objects } from "./objects.ts";
import { Writer } from "./writer.ts";

/** How a connection fails while a Service has no endpoint yet, or still has one whose Pod is gone. */
const unrouted = /ECONNREFUSED|E(HOST|NET)UNREACH|ETIMEDOUT|DEADLINE_EXCEEDED/;

const matches = (found: Json, status: string, text: RegExp) =>
  found?.status === status && text.test(`${found.reason}: ${found.message}`);

/** One EtcdCluster, as its user and its clients see it. */
export class Cluster {
  readonly namespace: Objects;
  readonly name: string;
  /** If it is set, clients log in as root. */
  rootPassword?: string;

  constructor(namespace: Objects, name: string) {
    this.namespace = namespace;
    this.name = name;
  }

  object(): Promise<Json> {
    return this.namespace.get("etcdclusters", this.name);
  }

  async status(): Promise<Json> {
    return (await this.object()).status;
  }

  /** Merges into the spec. */
  patch(spec: object): Promise<Json> {
    return this.namespace.patch("etcdclusters", this.name, { spec });
  }

  annotate(annotations: Record<string, string | null>): Promise<Json> {
    return this.namespace.patch("etcdclusters", this.name, { metadata: { annotations } });
  }

  delete(): Promise<void> {
    return this.namespace.delete("etcdclusters", this.name);
  }

  pods(): Promise<Json[]> {
    return this.namespace.list("pods", `app=etcd,etcd_cluster=${this.name}`);
  }

  claims(): Promise<Json[]> {
    return this.namespace.list("persistentvolumeclaims", `app=etcd,etcd_cluster=${this.name}`);
  }

  /**
   * Waits for a condition to have this status, and a "reason: message" that matches. A status from before the last
   * edit of the spec does not count.
   */
  condition(type: string, status: "True" | "False", text = /(?:)/, pollOptions?: PollOptions): Promise<Json> {
    return eventually(async () => {
      const object = await this.object();
      const found = conditionOf(object, type);
      const isStale = object?.status?.observedGeneration < object?.metadata.generation;
      if (!isStale && matches(found, status, text)) return found;
      const seen = `${JSON.stringify(found)}${isStale ? " from before the last edit" : ""}`;
      throw new Error(`${this.name}: wanted ${type}=${status} matching ${text}, found ${seen}`);
    }, pollOptions);
  }

  /** Like `condition`, for one that `cause` brings about so briefly that polling could miss it. */
  async passesThrough(type: string, status: "True" | "False", text: RegExp, cause: () => unknown): Promise<void> {
    const before = await this.object();
    await cause();
    await eventually(async () => {
      const versions = await this.namespace.versionsAfter("etcdclusters", before);
      const seen = versions.map((version) => conditionOf(version, type));
      if (seen.some((found) => matches(found, status, text))) return;
      throw new Error(`${this.name}: wanted ${type}=${status} matching ${text}, found ${JSON.stringify(seen)}`);
    });
  }

  /**
   * Waits until exactly the wanted number of Pods exist and are Ready, they are etcd's voters, and each runs the
   * wanted version, passes `each` and serves a linearizable read. Resolves to those Pods.
   */
  settled({ each, ...pollOptions }: PollOptions & { each?: (pod: Json) => unknown } = {}): Promise<Json[]> {
    return eventually(
      async () => {
        const object = await this.object();
        const { spec } = object;
        const version = spec.image ? undefined : spec.version?.replace(/^v+/, "");
        return this.checkSettled({ size: spec.size, version, each }).catch((cause: Error) => {
          const { reason, message = "" } = conditionOf(object, "Progressing") ?? {};
          throw new Error(`${cause.message}. Its status says: ${reason} ${message}`, { cause });
        });
      },
      { timeout: 180_000, ...pollOptions },
    );
  }

  async checkSettled(wanted: { size: number; version?: string; each?: (pod: Json) => unknown }): Promise<Json[]> {
    const pods = await this.pods();
    const names = pods.map(({ metadata }): string => metadata.name).sort();
    const ready = pods.filter(isReady).length;
    const tally = `${this.name}: wanted ${wanted.size} members, found ${pods.length} Pods of which ${ready} are Ready`;
    assert.ok(pods.length === wanted.size && ready === wanted.size, tally);
    for (const pod of pods) assert.ok((await wanted.each?.(pod)) !== false, `${pod.metadata.name} is not as wanted`);

    const checkMember = async (pod: Json) => {
      using connection = await this.connect(pod, 3000);
      const { client } = connection;
      await client.get("settled").exists();
      const { members } = await client.cluster.memberList({});
      assert.deepEqual(members.map(({ name, isLearner }) => (isLearner ? `learner ${name}` : name)).sort(), names);
      if (wanted.version) assert.equal((await client.maintenance.status()).version, wanted.version);
    };
    await Promise.all(pods.map(checkMember));
    return pods;
  }

  /**
   * Calls the function with an etcd client of the Service `<name>-client`, or of the given Pod, and closes it
   * afterwards.
   */
  async etcd<T>(use: (client: Etcd3) => PromiseLike<T>, pod?: Json): Promise<T> {
    using connection = await this.connect(pod);
    return await use(connection.client);
  }

  /** Retries, because a member may be stopping or an election under way. `read`, `members` and `leader` retry too. */
  async write(key: string, value: string): Promise<void> {
    await this.patiently((client) => client.put(key).value(value).exec());
  }

  read(key: string): Promise<string | null> {
    return this.patiently((client) => client.get(key).string());
  }

  async members(): Promise<IMember[]> {
    return (await this.patiently((client) => client.cluster.memberList({}))).members;
  }

  /** The leader's Pod. */
  leader(): Promise<Json> {
    return this.patiently(async (client) => {
      const [{ leader }, { members }] = await Promise.all([client.maintenance.status(), client.cluster.memberList({})]);
      const name = members.find(({ ID }) => ID === leader)?.name;
      return (name && (await this.namespace.get("pods", name))) || assert.fail(`${this.name} has no leader`);
    });
  }

  /** Resolves once a first write is acknowledged. */
  startWriter(secret?: string): Promise<Writer> {
    return Writer.start((timeout) => this.connect(undefined, timeout, secret));
  }

  /**
   * With TLS, the client presents the certificate in `secret`, which by default is the operator's. A Service lags
   * behind its Pods, so without a `pod` or a `timeout` this waits until the Service has led to a member.
   */
  async connect(pod?: Json, timeout?: number, secret?: string): Promise<Connection> {
    if (pod || timeout) return this.connectOnce(pod, timeout, secret);
    const attempt = async () => {
      const connection = await this.connectOnce(undefined, undefined, secret);
      // Any other error is the member's answer, which the caller's own request will get too.
      const failure = await connection.client.maintenance.status({ deadline: Date.now() + 3000 }).catch(String);
      if (typeof failure !== "string" || !unrouted.test(failure)) return connection;
      connection[Symbol.dispose]();
      throw new Error(failure);
    };
    return eventually(attempt, { timeout: 60_000 });
  }

  private async connectOnce(pod?: Json, timeout?: number, secret?: string): Promise<Connection> {
    const service = `${this.name}-client`;
    const target = pod ?? (await this.namespace.get("services", service)) ?? assert.fail(`no Service ${service}`);
    const host = pod ? `${pod.metadata.name}.${this.name}` : service;
    const tls = await this.tls(`${host}.${this.namespace.name}.svc`, secret);
    return connectTo(await this.namespace.place.dial(target, 2379), tls, timeout, this.rootPassword);
  }

  private patiently<T>(use: (client: Etcd3) => PromiseLike<T>): Promise<T> {
    return eventually(() => this.etcd(use), { timeout: 60_000 });
  }

  async tls(serverName: string, secret?: string): Promise<ClientTls | undefined> {
    const { auto, static: provided } = (await this.object())?.spec.TLS ?? {};
    const secretName = secret ?? (auto ? `${this.name}-operator-tls` : provided?.operatorSecret);
    if (!secretName) return undefined;
    const { data } = await this.namespace.get("secrets", secretName);
    const file = (name: string, certManagerName: string) => Buffer.from(data[name] ?? data[certManagerName], "base64");
    return {
      ca: file("etcd-client-ca.crt", "ca.crt"),
      cert: file("etcd-client.crt", "tls.crt"),
      key: file("etcd-client.key", "tls.key"),
      serverName,
    };
  }
}
