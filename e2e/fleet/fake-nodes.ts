// Fake nodes: the simulation's kubelets, connected to the real API server. The scheduler and controllers are real.
import type { Server } from "node:net";
import { Etcd } from "../../test/simulation/etcd.ts";
import { addresses, Nodes } from "../../test/simulation/nodes.ts";
import { follow, type Json, tolerate } from "../lab/api.ts";
import { run } from "../lab/programs.ts";
import { Objects } from "../support/objects.ts";
import { api } from "../support/target.ts";
import { serveMembers } from "./fake-members.ts";

export const fakeNodeLabel = { "stand-in": "true" };
const nodeNames = ["s1", "s2", "s3", "s4", "s5", "s6"];

async function registerNode(name: string): Promise<void> {
  const capacity = { cpu: "1000", memory: "1000Gi", pods: "1000" };
  const labels = { ...fakeNodeLabel, "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": name };
  const status = { capacity, allocatable: capacity, conditions: [{ type: "Ready", status: "True" }] };
  await api.request("POST", "/api/v1/nodes", { metadata: { name, labels }, status }).catch(tolerate(409));
  const renew = () =>
    new Objects("kube-node-lease").apply({
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name },
      spec: { holderIdentity: name, renewTime: new Date().toISOString().replace("Z", "000Z") },
    });
  setInterval(() => void renew().catch(console.error), 4000).unref();
}

const pathOf = ({ metadata }: Json) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** One cluster's Pods and members, with the interface that the simulation's kubelets expect. */
class FakeCluster {
  readonly pods = new Map<string, Json>();
  readonly etcd = new Etcd();
  readonly reportedStopped = new Set();
  readonly nodes: Nodes;
  readonly admin = this.etcd.admin((apply: () => void) => (apply(), this.advance()));
  private readonly reported = new Map<string, string>();

  readonly api = {
    get: (_: string, name: string) => this.pods.get(name),
    put: (_: string, pod: Json) => {
      const status = JSON.stringify({
        ...pod.status,
        conditions: pod.status.conditions.map(({ status }: Json) => status),
      });
      if (this.reported.get(pod.metadata.uid) === status) return;
      this.reported.set(pod.metadata.uid, status);
      // After a conflict, the watch delivers the newer Pod. If it has arrived already, retry now.
      api.request("PUT", `${pathOf(pod)}/status`, pod).catch(() => {
        this.reported.delete(pod.metadata.uid);
        if (this.pods.get(pod.metadata.name)?.metadata.resourceVersion !== pod.metadata.resourceVersion) this.advance();
      });
    },
    remove: (_: string, name: string) => {
      const pod = this.pods.get(name);
      this.pods.delete(name);
      const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
      api.request("DELETE", pathOf(pod), options).catch(tolerate(404, 409)).catch(console.error);
    },
  };

  constructor(newAddress: () => string) {
    this.nodes = new Nodes(this, newAddress);
    this.nodes.states = Object.fromEntries(nodeNames.map((name) => [name, "up"])) as Json;
  }

  get now(): number {
    return Date.now();
  }

  advance(): void {
    this.advancePods();
    this.etcd.replicate();
    this.advancePods();
  }

  /** A removed member exits at every start. Without a restart back-off, each status update would trigger two more. */
  private advancePods(): void {
    for (const pod of this.pods.values()) {
      const { exitCode, finishedAt } = this.nodes.sandboxes.get(pod.metadata.uid)?.lastExit ?? {};
      const backsOff = exitCode && !pod.metadata.deletionTimestamp && this.now - Date.parse(finishedAt) < 10_000;
      if (pod.spec.nodeName && !backsOff) this.nodes.advance(pod);
    }
  }
}

/** Add a cluster's name to `silent` to make its members accept connections and never answer. */
export async function startFakeNodes(namespace: string): Promise<{ silent: Set<string> }> {
  await run(["ip", "route", "replace", "local", "10.245.0.0/16", "dev", "lo"]);
  await Promise.all(nodeNames.map(registerNode));
  const silent = new Set<string>();
  const hosts = new Map<string, FakeCluster>();
  const members = new Map<string, { cluster: string; server: Server }>();
  const listenAt = serveMembers((ip) => {
    const cluster = members.get(ip)?.cluster ?? "";
    return silent.has(cluster) ? undefined : hosts.get(cluster)?.admin;
  });
  const nextAddress = addresses();
  const addressFor = (cluster: string) => () => {
    const ip = nextAddress();
    members.set(ip, { cluster, server: listenAt(ip) });
    return ip;
  };

  void follow(api, `/api/v1/namespaces/${namespace}/pods`, (pod, type) => {
    const { name, labels } = pod.metadata;
    const host = hosts.get(labels.etcd_cluster) ?? new FakeCluster(addressFor(labels.etcd_cluster));
    hosts.set(labels.etcd_cluster, host);
    host.pods.set(name, pod);
    if (type === "DELETED") {
      host.pods.delete(name);
      members.get(pod.status.podIP)?.server.close();
      members.delete(pod.status.podIP);
    }
    if (host.pods.size === 0) hosts.delete(labels.etcd_cluster);
    host.advance();
  });
  return { silent };
}
