// The faults of a chaos run. Each is injected, lasts until `hold()` resolves, and is undone when its scope ends.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../lab/api.ts";
import { fillDisk } from "../lab/disks.ts";
import { launchStore, startStore } from "../lab/stores.ts";
import { stopUnit } from "../lab/units.ts";
import type { Cluster } from "../support/cluster.ts";
import { defer, eventually, isolatePod, killNode, killProcess, nodeNames } from "../support/index.ts";
import { partitionNode, stopApiServer } from "../support/index.ts";
import { theLab } from "../support/target.ts";

/** The targets are chosen before a round begins, because a fault may then stop the API server. */
export interface Targets {
  stored: Cluster;
  /** A member of either cluster. */
  member: Json;
  storedMembers: Json[];
  /** The operator Pod that manages `stored`. */
  operator: Json;
  node: string;
  hold(this: void): Promise<void>;
}

export interface Fault {
  /**
   * A round has at most one fault of each group, because two could undo each other or destroy the data of a majority.
   */
  group: "data" | "process" | "operator" | "network" | "api" | "store" | "disk";
  inject(targets: Targets): Promise<unknown>;
}

const remove = ({ stored: { namespace } }: Targets, plural: string, { metadata }: Json) =>
  eventually(() => namespace.delete(plural, metadata.name));

async function freeze(pod: Json, hold: Targets["hold"]) {
  await killProcess(pod, "SIGSTOP");
  // Failure is ignored, because the kubelet or the operator may have killed the process already.
  defer(() => killProcess(pod, "SIGCONT").catch(() => undefined));
  await hold();
}

/** Lists unfinished multipart uploads from MinIO's data folder, which finds them under any bucket and key. */
export const unfinishedUploads = () => fs.globSync(theLab().file("stores/minio/.minio.sys/multipart/*/*/xl.meta"));

async function stopStoreMidUpload({ hold }: Targets) {
  const before = unfinishedUploads();
  await eventually(() => unfinishedUploads().some((upload) => !before.includes(upload)), {
    interval: 10,
    timeout: 30_000,
  });
  defer(() => (launchStore(theLab(), "minio"), startStore(theLab(), "minio")));
  await stopUnit(theLab(), "minio");
  await hold();
}

/** etcd builds each response in memory, so many large reads at once take it past its limit. */
async function exhaustMemory({ stored, storedMembers: [pod] }: Targets) {
  using connection = await stored.connect(pod, 15_000);
  const read = () => connection.client.getAll().prefix("bulk/").serializable(true).exec();
  await Promise.allSettled(Array.from({ length: 60 }, read));
  await eventually(
    async () => {
      const [etcd] = (await stored.namespace.get("pods", pod.metadata.name)).status.containerStatuses;
      const end = etcd.state.terminated ?? etcd.lastState.terminated;
      assert.ok(
        end?.reason === "OOMKilled" && end.containerID === pod.status.containerStatuses[0].containerID,
        "it survived",
      );
    },
    { timeout: 10_000 },
  );
}

export const faults: Record<string, Fault> = {
  "exhaust a member's memory": { group: "process", inject: exhaustMemory },
  "kill etcd": { group: "process", inject: ({ member }) => killProcess(member) },
  "kill every etcd": {
    group: "process",
    inject: ({ storedMembers }) => Promise.all(storedMembers.map((pod) => killProcess(pod))),
  },
  "freeze etcd": { group: "process", inject: ({ member, hold }) => freeze(member, hold) },
  "delete a Pod": { group: "data", inject: (targets) => remove(targets, "pods", targets.member) },
  "delete every Pod with a PVC": {
    group: "data",
    inject: (targets) => Promise.all(targets.storedMembers.map((pod) => remove(targets, "pods", pod))),
  },
  "delete a PVC and its Pod": {
    group: "data",
    async inject(targets) {
      for (const plural of ["persistentvolumeclaims", "pods"]) await remove(targets, plural, targets.storedMembers[0]);
    },
  },
  "kill the operator": { group: "operator", inject: ({ operator }) => killProcess(operator) },
  "freeze the operator": { group: "operator", inject: ({ operator, hold }) => freeze(operator, hold) },
  "cut a node's power": { group: "network", inject: ({ node, hold }) => killNode(node).then(hold) },
  "cut every node's power": {
    group: "network",
    inject: ({ hold }) => Promise.all(nodeNames().map(killNode)).then(hold),
  },
  "partition a node": { group: "network", inject: ({ node, hold }) => partitionNode(node).then(hold) },
  "partition a member": { group: "network", inject: ({ member, hold }) => isolatePod(member).then(hold) },
  "partition a member from its peers": {
    group: "network",
    inject: ({ member, hold }) => isolatePod(member, { ports: [2380] }).then(hold),
  },
  "restart the API server": { group: "api", inject: ({ hold }) => stopApiServer().then(hold) },
  "stop the store mid-upload": { group: "store", inject: stopStoreMidUpload },
  "fill a disk": {
    group: "disk",
    async inject({ stored, storedMembers, hold }) {
      defer(await fillDisk(theLab(), storedMembers[0].spec.nodeName));
      // etcd preallocates its WAL, so it notices a full disk at once only if its database has to grow.
      await Promise.race([
        stored.etcd((client) => client.put("bulk/more").value("x".repeat(1_000_000)).exec()).catch(() => undefined),
        sleep(5000),
      ]);
      await hold();
    },
  },
};
