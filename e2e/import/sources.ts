// The etcd clusters that people import from: StatefulSets, a stand-in for Bitnami's chart, and plain processes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import type { Etcd3 } from "etcd3";
import type { Json } from "../lab/api.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { controlAddress } from "../lab/layout.ts";
import type { CertificateAuthority } from "../support/certificates.ts";
import { type ClientTls, connect, connectTo, type Connection } from "../support/etcd.ts";
import { claimSpec } from "../support/namespace.ts";
import { eventually } from "../lab/eventually.ts";
import { isReady, type Objects } from "../support/objects.ts";
import { defer } from "../support/scope.ts";
import { etcdVersion } from "../support/target.ts";

export interface Source {
  endpoints: string[];
  connect(this: void, timeout?: number): Promise<Connection>;
}

export async function use<T>(source: Source, call: (client: Etcd3) => PromiseLike<T>): Promise<T> {
  return eventually(async () => {
    using connection = await source.connect();
    return [await call(connection.client)] as const;
  }).then(([result]) => result);
}

export async function turnAuthenticationOn(client: Etcd3, password: string) {
  await client.auth.userAdd({ name: "root", password });
  await client.auth.roleAdd({ name: "root" });
  await client.auth.userGrantRole({ user: "root", role: "root" });
  await client.auth.authEnable();
}

/** As Bitnami's scripts do, a Pod whose member was removed wipes its data and adds itself back as a voter. */
const bitnamiScript = `
others=$(echo $ETCD_INITIAL_CLUSTER | tr , '\\n' | grep -v ^$ETCD_NAME= | sed 's/.*=//; s/2380/2379/' | paste -sd,)
ctl="etcdctl --endpoints=$others --user=root:$ETCD_ROOT_PASSWORD"
if [ -d $ETCD_DATA_DIR ] && list=$($ctl member list) && ! echo "$list" | grep -q $ETCD_INITIAL_ADVERTISE_PEER_URLS; then
  until added=$($ctl member add $ETCD_NAME --peer-urls=$ETCD_INITIAL_ADVERTISE_PEER_URLS); do sleep 1; done
  rm -rf $ETCD_DATA_DIR
  eval "$(echo "$added" | grep ^ETCD_ | sed 's/^/export /')"
fi
exec etcd`;

interface Options {
  size?: number;
  version?: string;
  password?: string;
  /** Turns on peer and client TLS. */
  ca?: CertificateAuthority;
  /** This needs a release whose image has a shell. */
  bitnami?: boolean;
  env?: Record<string, string>;
}

export async function statefulSet(ns: Objects, name: string, options: Options = {}) {
  const { size = 3, version = etcdVersion(), password, ca, bitnami } = options;
  const domain = `${name}-headless.${ns.name}.svc.cluster.local`;
  const scheme = ca ? "https" : "http";
  const members = Array.from({ length: size }, (_, index) => `${name}-${index}`);
  const labels = { "app.kubernetes.io/instance": name };
  const ports = [
    { name: "client", port: 2379 },
    { name: "peer", port: 2380 },
  ];
  const service = (serviceName: string, spec: object) =>
    ns.apply({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: serviceName },
      spec: { selector: labels, ports, ...spec },
    });
  await service(`${name}-headless`, { clusterIP: "None", publishNotReadyAddresses: true });
  const clientService = await service(name, {});

  let tls: ClientTls | undefined;
  if (ca) {
    const { cert, key } = await ca.issue("source", [`*.${domain}`]);
    await ns.applySecret(`${name}-tls`, { "tls.crt": cert, "tls.key": key, "ca.crt": ca.cert });
    tls = { ca: Buffer.from(ca.cert), cert: Buffer.from(cert), key: Buffer.from(key), serverName: `any.${domain}` };
  }
  if (password) await ns.applySecret(name, { "etcd-root-password": password });
  const files = {
    CERT_FILE: "/tls/tls.crt",
    KEY_FILE: "/tls/tls.key",
    TRUSTED_CA_FILE: "/tls/ca.crt",
    CLIENT_CERT_AUTH: "true",
  };
  const variables = {
    ETCD_DATA_DIR: "/bitnami/etcd/data",
    ETCD_LISTEN_CLIENT_URLS: `${scheme}://0.0.0.0:2379`,
    ETCD_LISTEN_PEER_URLS: `${scheme}://0.0.0.0:2380`,
    ETCD_LISTEN_METRICS_URLS: "http://0.0.0.0:2381",
    ETCD_ADVERTISE_CLIENT_URLS: `${scheme}://$(ETCD_NAME).${domain}:2379`,
    ETCD_INITIAL_ADVERTISE_PEER_URLS: `${scheme}://$(ETCD_NAME).${domain}:2380`,
    ETCD_INITIAL_CLUSTER: members.map((member) => `${member}=${scheme}://${member}.${domain}:2380`).join(),
    ...(ca &&
      Object.fromEntries(
        Object.entries(files).flatMap(([key, path]) => [
          [`ETCD_${key}`, path],
          [`ETCD_PEER_${key}`, path],
        ]),
      )),
    ...(bitnami && { BITNAMI_DEBUG: "false" }),
    ...options.env,
  };
  const secretKeyRef = { name, key: "etcd-root-password" };
  const container = {
    name: "etcd",
    image: `quay.io/coreos/etcd:v${version}`,
    command: bitnami ? ["/bin/sh", "-c", bitnamiScript.replaceAll("$(", () => "$$(")] : ["/usr/local/bin/etcd"],
    env: [
      { name: "ETCD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ...Object.entries(variables).map(([key, value]) => ({ name: key, value })),
      ...(password ? [{ name: "ETCD_ROOT_PASSWORD", valueFrom: { secretKeyRef } }] : []),
    ],
    volumeMounts: [{ name: "data", mountPath: "/bitnami/etcd" }, ...(ca ? [{ name: "tls", mountPath: "/tls" }] : [])],
    readinessProbe: { httpGet: { path: "/health", port: 2381 }, periodSeconds: 1 },
  };
  // A name that is looked up before it exists is cached as missing for 30 s.
  const pause = { name: "pause", image: "busybox:1.35", command: ["sleep", "4"] };
  await ns.apply({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name },
    spec: {
      replicas: size,
      serviceName: `${name}-headless`,
      podManagementPolicy: "Parallel",
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          enableServiceLinks: false,
          terminationGracePeriodSeconds: 1,
          initContainers: [pause],
          containers: [container],
          volumes: ca && [{ name: "tls", secret: { secretName: `${name}-tls` } }],
        },
      },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claimSpec() }],
    },
  });
  defer(() => ns.delete("statefulsets", name));
  const pods = (): Promise<Json[]> => ns.list("pods", `app.kubernetes.io/instance=${name}`);
  await eventually(async () => (await pods()).filter(isReady).length === size, { timeout: 180_000 });

  const endpoints = members.map((member) => `${scheme}://${member}.${domain}:2379`);
  const anonymous = { endpoints, connect: (timeout?: number) => connect(clientService, tls, timeout) };
  await use(anonymous, (client) => client.put("greeting").value("hello").exec());
  if (password) await use(anonymous, (client) => turnAuthenticationOn(client, password));
  return {
    endpoints,
    members,
    pods,
    connect: (timeout?: number) => connect(clientService, tls, timeout, password),
    scale: (replicas: number) => ns.patch("statefulsets", name, { spec: { replicas } }),
  };
}

/** Three members that run as processes beside the lab's control plane, as on machines outside Kubernetes. */
export async function machines(): Promise<Source> {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/machines-`);
  defer(() => folder.remove());
  const url = (index: number, port: number) => `http://${controlAddress}:${port + 10 * index}`;
  const indexes = [0, 1, 2];
  for (const index of indexes) {
    const flags = {
      name: `machine${index}`,
      "data-dir": `${folder.path}/${index}`,
      "listen-client-urls": url(index, 32_379),
      "advertise-client-urls": url(index, 32_379),
      "listen-peer-urls": url(index, 32_380),
      "initial-advertise-peer-urls": url(index, 32_380),
      "initial-cluster": indexes.map((each) => `machine${each}=${url(each, 32_380)}`).join(),
    };
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(etcdProgram(etcdVersion(), "etcd"), args, { stdio: "ignore" });
    const exited = once(child, "exit");
    defer(() => (child.kill("SIGKILL"), exited));
  }
  const source = {
    endpoints: indexes.map((index) => url(index, 32_379)),
    connect: (timeout?: number) => connectTo({ address: `${controlAddress}:32379`, close() {} }, undefined, timeout),
  };
  await use(source, (client) => client.put("greeting").value("hello").exec());
  return source;
}
