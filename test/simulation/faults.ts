// The faults and edits that a history can apply to a cluster. Each returns false if it does not apply at the moment.
import { seedNamesOf } from "../../src/api/rebuild.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { snapshotOf } from "./etcd-keys.ts";
import { minorOf } from "./etcd-versions.ts";
import { fatalVariable, isReady, missingClass, missingVersion, nowhere } from "./nodes.ts";

import { tlsPolicies } from "./tls.ts";

export const edit = (simulation, spec) => simulation.api.patch("etcdclusters", "db", { spec });
const editClaims = (simulation, persistentVolumeClaimSpec) =>
  Boolean(
    simulation.cluster.spec.pod.persistentVolumeClaimSpec && edit(simulation, { pod: { persistentVolumeClaimSpec } }),
  );
const anyPod = (simulation) =>
  simulation.random.pick(simulation.api.list("pods").filter(({ spec }) => spec.containers[0].name === "etcd"));
const anyNode = (simulation) => simulation.random.pick(Object.keys(simulation.nodes.states));
const lineOf = ({ cluster }) => Number(cluster.spec.version.split(".")[1]);

/** A member is unprotected between its first start and the operator's next write, but no client can reach it then. */
const mayStillStartEmpty = (pod) => !isReady(pod) && pod.metadata.annotations[annotationKeys.gate] !== "resume";

const onPod = (fault) => (simulation) => {
  const pod = anyPod(simulation);
  return pod && (fault(simulation, pod, simulation.nodes.sandboxes.get(pod.metadata.uid)), pod.metadata.name);
};

function setNode(simulation, state) {
  const node = anyNode(simulation);
  simulation.nodes.states[node] = state;
  for (const sandbox of simulation.nodes.sandboxes.values())
    if (sandbox.node === node && state === "off") simulation.nodes.stop(sandbox, 255);
  return node;
}

function deleteWithClaim({ api }, name) {
  api.delete("persistentvolumeclaims", name);
  api.delete("pods", name);
}

/** A person does as status advises: deletes a damaged seed, or asks for the recovery of a cluster that is beyond repair. */
export function followAdvice(simulation) {
  const { reason = "" } = simulation.cluster.status ?? {};
  const nextStop = /cannot skip from \S+ to \S+; (?:up|down)grade to (3\.\d)/.exec(reason)?.[1];
  if (nextStop) simulation.log.push(`go to ${edit(simulation, { version: `${nextStop}.40` }).spec.version} first`);
  const [deletion, name] = /kubectl delete -n ns (?:pvc,)?pod ([\w-]+)/.exec(reason) ?? [];
  if (deletion && simulation.api.get("pods", name)) {
    simulation.log.push(deletion);
    deleteWithClaim(simulation, name);
  }

  const [, key, value] = /kubectl annotate .* (\S+\/recover)=(\w+)/.exec(reason) ?? [];
  const cluster = [...simulation.etcd.clusters.values()].find(({ id }) => id === value);
  const isBeyondRepair = cluster && simulation.soundVoters(cluster) <= simulation.etcd.voters(cluster).length / 2;
  if (!isBeyondRepair || simulation.cluster.status.rebuild || simulation.cluster.metadata.annotations?.[key] === value)
    return;
  simulation.log.push("ask for recovery");
  simulation.api.patch("etcdclusters", "db", { metadata: { annotations: { [key]: value } } });
}

function removeFinalizers({ api }) {
  for (const { metadata } of api.list("pods")) {
    if (metadata.finalizers) api.patch("pods", metadata.name, { metadata: { finalizers: null } });
  }
}

function deleteRestores({ api }) {
  const restores = api.list("etcdrestores");
  for (const { metadata } of restores) api.remove("etcdrestores", metadata.name);
  return restores.length > 0;
}

function deleteSeeds(simulation, most = Infinity) {
  const names = seedNamesOf(simulation.cluster.status?.rebuild ?? {}).slice(0, most);
  for (const name of names) deleteWithClaim(simulation, name);
  return names.join();
}

/** Undoes every mistake, and brings every node back. */
export function mend(simulation) {
  for (const node of Object.keys(simulation.nodes.states)) simulation.nodes.states[node] = "up";
  removeFinalizers(simulation);
  const version = simulation.cluster.spec.version.replace(missingVersion, "40");
  if (simulation.cluster.spec.pod.persistentVolumeClaimSpec?.storageClassName === missingClass)
    editClaims(simulation, { storageClassName: "standard" });
  edit(simulation, { maintenance: null });
  edit(simulation, { version, hibernated: null, paused: null, pod: { etcdEnv: null, nodeSelector: null } });
  return "everything";
}

export const faults = {
  resize: (simulation) => edit(simulation, { size: simulation.random.pick([1, 2, 3, 3, 4, 5]) }).spec.size,
  upgrade: (simulation) => {
    const settled = simulation.cluster.status?.currentVersion === simulation.cluster.spec.version;
    return (
      settled &&
      edit(simulation, { version: `3.${Math.min(7, lineOf(simulation) + 1)}.${simulation.random.pick([41, 42])}` }).spec
        .version
    );
  },
  downgrade: (simulation) => {
    const settled = simulation.cluster.status?.currentVersion === simulation.cluster.spec.version;
    return (
      settled && lineOf(simulation) > 5 && edit(simulation, { version: `3.${lineOf(simulation) - 1}.40` }).spec.version
    );
  },
  "change the version back": (simulation) => {
    const { version } = simulation.random.pick(simulation.cluster.status?.roster ?? []) ?? {};
    return version && minorOf(version) >= 5 && lineOf(simulation) >= 5 && edit(simulation, { version }).spec.version;
  },
  "change resources": (simulation) =>
    Boolean(edit(simulation, { pod: { resources: { requests: { cpu: String(simulation.now) } } } })),
  "name a missing image": (simulation) =>
    edit(simulation, { version: `3.${lineOf(simulation)}.${missingVersion}` }).spec.version,
  "set a fatal variable": (simulation) => Boolean(edit(simulation, { pod: { etcdEnv: [fatalVariable] } })),
  "store an invalid spec": (simulation) => Boolean(edit(simulation, { pod: { etcdEnv: "no list" } })),
  "select no node": (simulation) => Boolean(edit(simulation, { pod: { nodeSelector: nowhere } })),
  pause: (simulation) => Boolean(edit(simulation, { paused: true })),
  hibernate: (simulation) =>
    Boolean(simulation.cluster.spec.pod.persistentVolumeClaimSpec && edit(simulation, { hibernated: true })),
  mend,
  "delete a Pod": onPod(({ api }, pod) => api.delete("pods", pod.metadata.name)),
  "delete a Pod by force": onPod(({ api }, pod) => api.remove("pods", pod.metadata.name)),
  "kill etcd": onPod(({ nodes }, _, sandbox) => sandbox?.process && nodes.stop(sandbox, 137)),
  "corrupt a disk": onPod(({ nodes }, _, sandbox) => sandbox?.process && nodes.corrupt(sandbox)),
  "damage a WAL": onPod(({ nodes }, _, sandbox) => sandbox?.process && nodes.corrupt(sandbox, "damagedWal")),
  "damage every WAL": ({ nodes }) => {
    for (const sandbox of nodes.sandboxes.values()) if (sandbox.process) nodes.corrupt(sandbox, "damagedWal");
    return true;
  },
  "add a finalizer": onPod(({ api }, pod) =>
    api.patch("pods", pod.metadata.name, { metadata: { finalizers: ["theirs"] } }),
  ),
  "empty a disk": onPod(({ nodes, served }, pod, sandbox) => {
    if (!served.includes(sandbox?.process?.disk.data.cluster) || mayStillStartEmpty(pod)) return;
    const { disk } = sandbox.process;
    nodes.stop(sandbox, 137);
    disk.data = undefined;
  }),
  "delete a claim and its Pod": onPod((simulation, { metadata }) => deleteWithClaim(simulation, metadata.name)),
  "turn a node off": (simulation) => setNode(simulation, "off"),
  "cut a node off": (simulation) => setNode(simulation, "cutOff"),
  "bring a node back": (simulation) => setNode(simulation, "up"),
  "wait ten minutes": (simulation) => Boolean((simulation.now += 600_000)),
  "lose the status": ({ api, cluster }) =>
    !cluster.status?.rebuild && Boolean(api.put("etcdclusters", { ...cluster, status: undefined })),
  "take a backup": (simulation) => {
    const [{ disk } = {}] = simulation.live ? simulation.etcd.connected(simulation.live) : [];
    const snapshot = disk && snapshotOf(disk.data);
    if (snapshot) simulation.bucket.saveByHand(snapshot);
    return snapshot && (simulation.backup = snapshot.writes).length;
  },
  restore: ({ api }) => {
    const spec = { etcdCluster: { name: "db" }, backupStorageType: "S3", s3: { path: "bucket/key" } };
    return api.create("etcdrestores", { metadata: { name: `restore-${api.version}` }, spec }).metadata.name;
  },
  "delete the EtcdRestores": deleteRestores,
  // An operator that died may have sent one of several seeds something that its successor no longer finds.
  "send one seed other data": ({ cluster, nodes, backup, snapshots }) => {
    const [{ name } = {}] = cluster.status?.rebuild?.seed?.others ?? [];
    const sandbox = [...nodes.sandboxes.values()].find((each) => each.name === name);
    return (
      sandbox &&
      !sandbox.snapshot &&
      ((sandbox.snapshot = { ...snapshots[0], writes: [...backup, { revision: 1 }], request: {} }), name)
    );
  },
  "delete the seeds": deleteSeeds,
  "delete some seeds": (simulation) => deleteSeeds(simulation, simulation.random.pick([1, 2])),
  "delete the EtcdRestores and the seeds": (simulation) => deleteRestores(simulation) && deleteSeeds(simulation),
};

/** Edits that take many steps, and that a history makes again before they have ended. */
export const changes = {
  "change TLS": (simulation) => {
    const kind = simulation.random.pick(Object.keys(tlsPolicies));
    edit(simulation, {
      TLS: { ...tlsPolicies[kind], overlap: lineOf(simulation) > 3 ? simulation.random.pick([null, "10s"]) : null },
    });
    return kind;
  },
  "change the storage class": (simulation) =>
    editClaims(simulation, { storageClassName: simulation.random.pick(["standard", "fixed-size", missingClass]) }),
  "change the storage request": (simulation) =>
    editClaims(simulation, { resources: { requests: { storage: simulation.random.pick(["1Gi", "2Gi", "3Gi"]) } } }),
  "add or remove the PVC for the WAL": (simulation) => {
    const { persistentVolumeClaimSpec, walPersistentVolumeClaimSpec: present } = simulation.cluster.spec.pod;
    return Boolean(
      persistentVolumeClaimSpec &&
      edit(simulation, { pod: { walPersistentVolumeClaimSpec: present ? null : { resources: {} } } }),
    );
  },
  "tune, and add a sidecar": (simulation) => {
    const sidecars = simulation.random.pick([null, [{ name: "logs", image: "busybox" }]]);
    return Boolean(
      edit(simulation, { tuning: { logLevel: simulation.random.pick(["debug", "warn"]) }, pod: { sidecars } }),
    );
  },
  "change the Service": (simulation) =>
    edit(simulation, { service: { type: simulation.random.pick(["ClusterIP", "NodePort"]), nodePort: 32_000 } }).spec
      .service.type,
  "close the rollout window": (simulation) =>
    Boolean(edit(simulation, { maintenance: { rollout: { window: { start: "20:00", end: "20:01" } } } })),
  "move the leader": ({ api, random, cluster }) => {
    const { name } = random.pick(cluster.status?.roster ?? []) ?? {};
    return (
      name &&
      api.patch("etcdclusters", "db", { metadata: { annotations: { [annotationKeys.moveLeader]: name } } }) &&
      name
    );
  },
};
