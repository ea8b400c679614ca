// What people and their tools do to whole objects: replace them, leave fields out, delete them and create them again.
import { edit } from "./faults.ts";

export const formedAnnotation = "etcd.database.coreos.com/formed";

const dependents = [
  "pods",
  "persistentvolumeclaims",
  "services",
  "secrets",
  "configmaps",
  "poddisruptionbudgets",
  "networkpolicies",
];

const clusterOwning = ({ metadata }) => metadata.ownerReferences?.find(({ kind }) => kind === "EtcdCluster");

/** Deletes what an earlier EtcdCluster owned, as the garbage collector does. */
function collectGarbage({ api, cluster }) {
  for (const plural of dependents) {
    for (const object of api.list(plural))
      if ((clusterOwning(object)?.uid ?? cluster.metadata.uid) !== cluster.metadata.uid)
        api.delete(plural, object.metadata.name, 1);
  }
}

function forgetStatus({ cluster: { status }, lostRebuilds }) {
  for (const rebuild of [status?.rebuild ?? [], status?.rebuilds ?? []].flat()) lostRebuilds.add(rebuild.id);
}

function createAgain(simulation, metadata = {}) {
  const { api, cluster } = simulation;
  forgetStatus(simulation);
  api.remove("etcdclusters", "db");
  api.create("etcdclusters", { metadata: { ...metadata, name: "db" }, spec: cluster.spec });
}

/** Whether the data outlasts the EtcdCluster: in the source, or on PVCs that `retainClaims` has reached. */
function outlastsDeletion({ api, etcd, nodes, live, source = [] }) {
  if (source.some(({ disk }) => live.members.includes(disk.data?.member))) return true;
  const retained = api
    .list("persistentvolumeclaims")
    .flatMap((claim) => (clusterOwning(claim) ? [] : (nodes.disks.get(claim.metadata.uid)?.data?.member ?? [])));
  return etcd.voters(live).every((voter) => retained.includes(voter));
}

/** Removes the EtcdCluster with all that it owns, and applies its manifest again. */
function applyAgain(simulation) {
  if (simulation.live && !outlastsDeletion(simulation)) {
    simulation.clients.giveUp();
    simulation.protections.clear();
  }
  createAgain(simulation);
  collectGarbage(simulation);
}

/** With no data on any disk, and no record of any in the object, an EtcdCluster is a new one. */
function startAnewIfTraceless(simulation) {
  const { cluster, clients, protections } = simulation;
  if (cluster.status?.clusterID || cluster.metadata.annotations?.[formedAnnotation] || clients.isOnDisk()) return;
  clients.giveUp();
  protections.clear();
}

/** What Kubernetes and a GitOps tool do by themselves. */
export function followDeletions(simulation) {
  const { deletionTimestamp, finalizers } = simulation.cluster.metadata;
  if (deletionTimestamp && !finalizers?.length) applyAgain(simulation);
  collectGarbage(simulation);
  if (simulation.live) startAnewIfTraceless(simulation);
}

/** Until the operator has put a dropped finalizer back, nothing can hold up a deletion. */
const mayDelete = ({ cluster: { metadata, spec, status }, live, source = [] }) => {
  const isOld = (member) => source.some(({ disk }) => disk.data?.member === member);
  const isJoined = live?.members.some(isOld) && !live.members.every(isOld);
  const isRefused = spec.retainClaims && status?.ownsClaims;
  return !metadata.deletionTimestamp && !isRefused && (metadata.finalizers?.length || !isJoined);
};

/** The fields that a bad merge can drop, each with the patch that sets it. */
const droppable = {
  TLS: (TLS) => ({ TLS }),
  auth: (auth) => ({ auth }),
  retainClaims: (retainClaims) => ({ retainClaims }),
  import: (policy) => ({ import: policy }),
  "pod.persistentVolumeClaimSpec": (spec) => ({
    pod: { persistentVolumeClaimSpec: spec, walPersistentVolumeClaimSpec: null },
  }),
};

export const valueAt = (spec, field) => field.split(".").reduce((parent, key) => parent?.[key], spec);

export const putBack = (simulation, field) => edit(simulation, droppable[field](simulation.dropped[field]));

export const lifecycleMoves = {
  "lose the status": (simulation) => {
    forgetStatus(simulation);
    return Boolean(simulation.api.put("etcdclusters", { ...simulation.cluster, status: undefined }));
  },
  "kubectl replace": ({ api, cluster }) =>
    !cluster.metadata.deletionTimestamp &&
    Boolean(api.patch("etcdclusters", "db", { metadata: { finalizers: null, annotations: null } })),
  // An API server with an older CRD takes such an edit, and any takes it from an object that is created again.
  "drop a field": (simulation) => {
    const { random, cluster, dropped } = simulation;
    const field = random.pick(Object.keys(droppable).filter((each) => valueAt(cluster.spec, each)));
    if (!field) return false;
    dropped[field] = valueAt(cluster.spec, field);
    edit(simulation, droppable[field](null));
    return field;
  },
  // A restore tool keeps the metadata, and a manifest has none. Either way, the dependents have lost their owner.
  "create the EtcdCluster again": (simulation) => {
    const { api, random, cluster } = simulation;
    const { annotations, finalizers, deletionTimestamp } = cluster.metadata;
    const keepsMetadata = random.chance(0.5) || !mayDelete(simulation) || finalizers?.length;
    if (deletionTimestamp) return false;
    for (const plural of dependents) {
      for (const { metadata } of api.list(plural).filter((each) => clusterOwning(each)?.uid === cluster.metadata.uid))
        api.patch(plural, metadata.name, { metadata: { ownerReferences: null } });
    }
    createAgain(simulation, keepsMetadata ? { annotations, finalizers } : {});
    return keepsMetadata ? "with its metadata" : "from its manifest";
  },
  // The history applies it again once its finalizers have let it go.
  "delete the EtcdCluster": (simulation) => {
    const { api, cluster, now } = simulation;
    if (!mayDelete(simulation)) return false;
    if (!cluster.metadata.finalizers?.length) applyAgain(simulation);
    else api.patch("etcdclusters", "db", { metadata: { deletionTimestamp: new Date(now).toISOString() } });
    return true;
  },
  "create the EtcdRestores again": ({ api, clients, createdAgain }) => {
    const restores = api.list("etcdrestores");
    for (const { metadata, spec, status } of restores) {
      api.remove("etcdrestores", metadata.name);
      const { uid } = api.create("etcdrestores", { metadata: { name: metadata.name }, spec }).metadata;
      createdAgain.add(uid);
      if (clients.unwanted.has(metadata.uid) || status?.succeeded) clients.unwanted.add(uid);
    }
    return restores.length > 0;
  },
  "create the EtcdBackups again": ({ api }) => {
    const backups = api.list("etcdbackups");
    for (const { metadata, spec } of backups) {
      api.remove("etcdbackups", metadata.name);
      api.create("etcdbackups", { metadata: { name: metadata.name }, spec });
    }
    return backups.length > 0;
  },
};
