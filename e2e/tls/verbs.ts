// Helpers for the TLS and authentication scenarios, which act as an application that uses the cluster.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { promisify } from "node:util";
import type { Etcd3 } from "etcd3";
import { expect } from "vitest";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { conditionOf, defer, dial, etcdVersion, eventually } from "../support/index.ts";

export const qualified = (name: string) => `etcd.database.coreos.com/${name}`;

export async function filesIn({ namespace, name }: Cluster, suffix: string): Promise<Record<string, string>> {
  const { data } = await namespace.get("secrets", `${name}-${suffix}`);
  return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]));
}

/** The certificate that a member shows to an application now. */
export async function served(cluster: Cluster, pod: Json): Promise<X509Certificate> {
  const { "ca.crt": ca, "tls.crt": cert, "tls.key": key } = await filesIn(cluster, "client-tls");
  const route = await dial(pod, 2379);
  const [host, port] = route.address.split(":");
  const socket = connectTls({ ca, cert, key, host, port: Number(port), servername: "localhost" });
  try {
    await once(socket, "secureConnect");
    return socket.getPeerX509Certificate()!;
  } finally {
    socket.destroy();
    route.close();
  }
}

/** Waits until `ca.crt` is one CA other than `old`, and every member has restarted to trust it alone. */
export async function rotatedFrom(cluster: Cluster, old: string, timeout = 180_000) {
  await eventually(async () => !(await filesIn(cluster, "client-tls"))["ca.crt"]!.includes(old), { timeout });
  const { fingerprint256 } = new X509Certificate((await filesIn(cluster, "client-tls"))["ca.crt"]!);
  const alone = new RegExp(`^${fingerprint256.replaceAll(":", "").slice(0, 12)},\\w+$`, "i");
  const pods = await cluster.settled({ each: (pod) => alone.test(pod.metadata.annotations[qualified("trusts")]) });
  await eventually(async () => conditionOf(await cluster.object(), "RotatingCA") === undefined);
  return pods;
}

/** Logs in, and gives that user's `put` and `get`. */
export async function logIn(client: Etcd3, name: string, password: string) {
  const { token } = await client.auth.authenticate({ name, password });
  const call = (method: string, request: object) =>
    (client.kv as Json).client.withConnection("KV", ({ client: stub, metadata }: Json) => {
      metadata.set("token", token);
      return promisify(stub[method].bind(stub))(request, metadata, { deadline: Date.now() + 10_000 });
    });
  return {
    put: (key: string) => call("put", { key: Buffer.from(key), value: Buffer.from(name) }),
    get: (key: string) => call("range", { key: Buffer.from(key) }),
  };
}

/** Waits until a user with the applications' certificate may do just this with each key, such as `{ "/a": "rw" }`. */
export function mayDo(cluster: Cluster, name: string, password: string, rights: Record<string, string>) {
  return eventually(async () => {
    const { auto } = (await cluster.object()).spec.TLS;
    using connection = await cluster.connect(undefined, undefined, auto && `${cluster.name}-client-tls`);
    expect(await rightsOf(await logIn(connection.client, name, password), Object.keys(rights))).toEqual(rights);
  });
}

export async function rightsOf(user: Awaited<ReturnType<typeof logIn>>, keys: string[]) {
  const tried = (call: Promise<unknown>, right: string) =>
    call.then(
      () => right,
      (error) => (/permission denied/.test(String(error)) ? "" : Promise.reject(error)),
    );
  const rights = keys.map(async (key) => [key, (await tried(user.get(key), "r")) + (await tried(user.put(key), "w"))]);
  return Object.fromEntries(await Promise.all(rights));
}

/** A write with the applications' certificate and no login. */
export async function anonymousWrite(cluster: Cluster) {
  using connection = await cluster.connect(undefined, undefined, `${cluster.name}-client-tls`);
  await connection.client.put("anonymous").value("write");
}

export const usersOf = (cluster: Cluster) =>
  eventually(async () => (await cluster.etcd((client) => client.auth.userList())).users);

/** A Pod that mounts the applications' Secret and writes every second, each time on a new connection. */
export async function startApplication({ namespace, name }: Cluster) {
  const put = `etcdctl --endpoints=https://${name}-client:2379 --cacert=ca.crt --cert=tls.crt --key=tls.key put app ok`;
  const container = {
    name: "app",
    image: `quay.io/coreos/etcd:v${etcdVersion("3.4")}`,
    workingDir: "/tls",
    command: ["/bin/sh", "-c", `while sleep 1; do ${put} 2>&1; done`],
    volumeMounts: [{ name: "tls", mountPath: "/tls" }],
  };
  const volumes = [{ name: "tls", secret: { secretName: `${name}-client-tls` } }];
  const spec = { containers: [container], volumes, terminationGracePeriodSeconds: 0 };
  await namespace.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: `app-of-${name}` }, spec });
  const lines = async () => (await namespace.logs(`app-of-${name}`)).trim().split("\n");
  await eventually(async () => (await lines()).includes("OK"));
  return {
    written: async () => (await lines()).filter((line) => line === "OK").length,
    failures: async () => (await lines()).filter((line) => line.startsWith("Error")),
  };
}

/** Writes five times a second with the applications' Secret, which it reads again every two seconds. It never retries. */
export function startReloadingWriter(cluster: Cluster) {
  const [written, failures] = [[] as string[], [] as string[]];
  const stopping = new AbortController();
  async function run() {
    while (!stopping.signal.aborted) {
      using connection = await cluster.connect(undefined, 10_000, `${cluster.name}-client-tls`);
      for (let count = 0; count < 10; count++) {
        const key = `reloading/${written.length + failures.length}`;
        await connection.client.put(key).then(
          () => written.push(key),
          (error) => failures.push(String(error)),
        );
        await sleep(200);
      }
    }
  }
  const running = run();
  const stop = () => (stopping.abort(), running);
  defer(stop);
  /** Checks that no acknowledged write is lost, and resolves to the errors that a stopping member does not explain. */
  return async function finish() {
    await stop();
    const stored = await eventually(() => cluster.etcd((client) => client.getAll().prefix("reloading/").keys()));
    expect(written.length).toBeGreaterThan(0);
    expect(stored).toEqual(expect.arrayContaining(written));
    // A connection outlives its member's place in the Service, and kube-proxy follows the Service up to a second late.
    // So a write that is never retried can meet a member as it stops, whatever the certificates.
    return failures.filter((failure) => !/ECONNREFUSED|(raft:|server) stopped/.test(failure));
  };
}
