// The faults and edits that a history can apply to a cluster. Each returns false if it does not apply at the moment.
import { seedNamesOf } from "../../src/api/rebuild.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { savedByHand } from "./bucket.ts";
import { revisionOf, snapshotOf } from "./etcd-keys.ts";
import { minorOf } from "./etcd-versions.ts";
import { fatalVariable, isReady, missingClass, missingVersion, nowhere } from "./nodes.ts";

import { tlsPolicies } from "./tls.ts";

export const edit = (simulation, spec) => simulation.api.patch("etcdclusters", "db", { spec });
export const editClaims = (simulation, persistentVolumeClaimSpec) =>
  Boolean(
    simulation.cluster.spec.pod.persistentVolumeClaimSpec && edit(simulation, { pod: { persistentVolumeClaimSpec } }),
  );
const anyPod = (simulation) =>
  simulation.random.pick(simulation.api.list("pods").filter(({ spec }) => spec.containers[0].name === "etcd"));
const anyNode = (simulation) =>
  anyPod(simulation)?.spec.nodeName ?? simulation.random.pick(Object.keys(simulation.nodes.states));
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

export function deleteWithClaim({ api }, name) {
  api.delete("persistentvolumeclaims", name);
  api.delete("pods", name);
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

/** `fields` go into the EtcdRestore's spec. */
export function restoreFrom({ api }, source = savedByHand, fields = {}) {
  const spec = { etcdCluster: { name: "db" }, ...source, ...fields };
  return api.create("etcdrestores", { metadata: { name: `restore-${api.version}` }, spec }).metadata;
}

export function saveSnapshot(simulation, { disk }) {
  const snapshot = snapshotOf(disk.data);
  simulation.bucket.saveByHand(snapshot);
  simulation.backup = snapshot.writes;
  return snapshot.revision;
}

function anySource({ api, random }) {
  const name = random.pick(api.list("etcdbackups"))?.metadata.name;
  return name && random.chance(0.7) ? { etcdBackup: { name } } : savedByHand;
}

/** Brings back every node, and every member of a source that still can run. The spec stays as it is. */
export function stopFaults(simulation) {
  const { nodes, etcd, source = [] } = simulation;
  for (const node of Object.keys(nodes.states)) nodes.states[node] = "up";
  for (const member of source) if (canRun(member)) etcd.processes.add(member);
  removeFinalizers(simulation);
}

export const canRun = ({ disk: { data, corrupt }, isScaledDown }) =>
  !corrupt && !isScaledDown && data.cluster.members.includes(data.member);

/** Also undoes every mistake in the spec. */
export function mend(simulation) {
  stopFaults(simulation);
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
    Object.assign(disk, { data: undefined, wasEmptied: true });
  }),
  "delete a claim and its Pod": onPod((simulation, { metadata }) => deleteWithClaim(simulation, metadata.name)),
  // The one that is spared has often been cut off for a while, and is behind.
  "lose a majority": (simulation) => {
    const { api, nodes, random } = simulation;
    const pods = api.list("pods", "app=etcd");
    const spared =
      pods.find(({ spec }) => nodes.states[spec.nodeName] === "cutOff") ?? (random.chance(0.7) && random.pick(pods));
    const lost = pods.filter((pod) => pod !== spared).map(({ metadata }) => metadata.name);
    for (const name of lost) deleteWithClaim(simulation, name);
    return lost.join();
  },
  "turn a node off": (simulation) => setNode(simulation, "off"),
  "cut a node off": (simulation) => setNode(simulation, "cutOff"),
  "bring a node back": ({ nodes, random }) => {
    const node = random.pick(Object.keys(nodes.states).filter((name) => nodes.states[name] !== "up"));
    return node && ((nodes.states[node] = "up"), node);
  },
  "restart the operator": ({ operator }) => (operator.restart(), true),
  compact: ({ live }) => live && (live.compacted = revisionOf(live)),
  "wait a day": (simulation) => Boolean((simulation.now += 25 * 3_600_000)),
  "wait ten minutes": (simulation) => Boolean((simulation.now += 600_000)),
  "take a backup": (simulation) => {
    const [process] = simulation.live ? simulation.etcd.connected(simulation.live) : [];
    return process && saveSnapshot(simulation, process);
  },
  restore: (simulation) => restoreFrom(simulation, anySource(simulation)).name,
  "restore keys": (simulation) => {
    const keys = { prefixes: ["/app/"], mode: simulation.random.pick(["CreateMissing", "Exact"]) };
    return simulation.live && restoreFrom(simulation, anySource(simulation), { keys }).name;
  },
  "restore with a field from a later release": (simulation) => {
    const { name, uid } = restoreFrom(simulation, anySource(simulation), { onlyLeases: true });
    simulation.clients.unwanted.add(uid);
    return name;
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
  "move to PVCs or off them": (simulation) => {
    const { persistentVolumeClaimSpec: present } = simulation.cluster.spec.pod;
    const pod = present
      ? { emptyDir: {}, persistentVolumeClaimSpec: null, walPersistentVolumeClaimSpec: null }
      : { emptyDir: null, persistentVolumeClaimSpec: { resources: {} } };
    return edit(simulation, { pod }) && (present ? "off" : "to");
  },
  "change retainClaims": (simulation) =>
    String(edit(simulation, { retainClaims: !simulation.cluster.spec.retainClaims }).spec.retainClaims),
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
