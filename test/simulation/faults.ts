// What users and the world do to a cluster. Each returns false if it does not apply just now.
import { marks } from "../../src/controllers/cluster/model/annotations.ts";
import { fatalVariable, isReady, missingVersion, nowhere } from "./nodes.ts";

const edit = (world, spec) => world.api.patch("etcdclusters", "db", { spec });
const anyPod = (world) =>
  world.random.pick(world.api.list("pods").filter(({ spec }) => spec.containers[0].name === "etcd"));
const anyNode = (world) => world.random.pick(Object.keys(world.nodes.states));
const lineOf = ({ cluster }) => Number(cluster.spec.version.split(".")[1]);

/** Nothing can guard a member between its first start and the operator's next write, but no client may reach it then. */
const awaitsSeal = (pod) => !isReady(pod) && pod.metadata.annotations[marks.gate] !== "resume";

const onPod = (fault) => (world) => {
  const pod = anyPod(world);
  return pod && (fault(world, pod, world.nodes.sandboxes.get(pod.metadata.uid)), pod.metadata.name);
};

function setNode(world, state) {
  const node = anyNode(world);
  world.nodes.states[node] = state;
  for (const sandbox of world.nodes.sandboxes.values())
    if (sandbox.node === node && state === "off") world.nodes.stop(sandbox, 255);
  return node;
}

function deleteWithClaim({ api }, name) {
  api.delete("persistentvolumeclaims", name);
  api.delete("pods", name);
}

/** A person does as status advises: deletes a damaged seed, or asks for the recovery of a cluster that is beyond repair. */
export function followAdvice(world) {
  const { reason = "" } = world.cluster.status ?? {};
  const [deletion, name] = /kubectl delete -n ns (?:pvc,)?pod ([\w-]+)/.exec(reason) ?? [];
  if (deletion && world.api.get("pods", name)) {
    world.diary.push(deletion);
    deleteWithClaim(world, name);
  }

  const [, key, value] = /kubectl annotate .* (\S+\/recover)=(\w+)/.exec(reason) ?? [];
  const cluster = [...world.etcd.clusters.values()].find(({ id }) => id === value);
  const isBeyondRepair = cluster && world.soundVoters(cluster) <= world.etcd.voters(cluster).length / 2;
  if (!isBeyondRepair || world.cluster.status.rebuild || world.cluster.metadata.annotations?.[key] === value) return;
  world.diary.push("ask for recovery");
  world.api.patch("etcdclusters", "db", { metadata: { annotations: { [key]: value } } });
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

function deleteSeed(world) {
  const name = world.cluster.status?.rebuild?.seed?.name;
  return name && (deleteWithClaim(world, name), name);
}

/** Undoes every mistake, and brings every node back. */
export function mend(world) {
  for (const node of Object.keys(world.nodes.states)) world.nodes.states[node] = "up";
  removeFinalizers(world);
  const version = world.cluster.spec.version.replace(missingVersion, "1");
  edit(world, { version, hibernated: null, paused: null, pod: { etcdEnv: null, nodeSelector: null } });
  return "everything";
}

export const faults = {
  resize: (world) => edit(world, { size: world.random.pick([1, 2, 3, 3, 4, 5]) }).spec.size,
  upgrade: (world) => {
    const settled = world.cluster.status?.currentVersion === world.cluster.spec.version;
    return (
      settled &&
      edit(world, { version: `3.${Math.min(5, lineOf(world) + 1)}.${world.random.pick([2, 3])}` }).spec.version
    );
  },
  "change resources": (world) => Boolean(edit(world, { pod: { resources: { requests: { cpu: String(world.now) } } } })),
  "name a missing image": (world) => edit(world, { version: `3.${lineOf(world)}.${missingVersion}` }).spec.version,
  "set a fatal variable": (world) => Boolean(edit(world, { pod: { etcdEnv: [fatalVariable] } })),
  "store an invalid spec": (world) => Boolean(edit(world, { pod: { etcdEnv: "no list" } })),
  "select no node": (world) => Boolean(edit(world, { pod: { nodeSelector: nowhere } })),
  pause: (world) => Boolean(edit(world, { paused: true })),
  hibernate: (world) => Boolean(world.cluster.spec.pod.persistentVolumeClaimSpec && edit(world, { hibernated: true })),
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
    if (!served.includes(sandbox?.process?.disk.data.cluster) || awaitsSeal(pod)) return;
    const { disk } = sandbox.process;
    nodes.stop(sandbox, 137);
    disk.data = undefined;
  }),
  "delete a claim and its Pod": onPod((world, { metadata }) => deleteWithClaim(world, metadata.name)),
  "turn a node off": (world) => setNode(world, "off"),
  "cut a node off": (world) => setNode(world, "cutOff"),
  "bring a node back": (world) => setNode(world, "up"),
  "wait ten minutes": (world) => Boolean((world.now += 600_000)),
  "lose the status": ({ api, cluster }) =>
    !cluster.status?.rebuild && Boolean(api.put("etcdclusters", { ...cluster, status: undefined })),
  "take a backup": (world) => world.live && (world.backup = [...world.live.writes]).length,
  restore: ({ api }) => {
    const spec = { etcdCluster: { name: "db" }, backupStorageType: "S3", s3: { path: "bucket/key" } };
    return api.create("etcdrestores", { metadata: { name: `restore-${api.version}` }, spec }).metadata.name;
  },
  "delete the EtcdRestores": deleteRestores,
  "delete the seed": deleteSeed,
  "delete the EtcdRestores and the seed": (world) => deleteRestores(world) && deleteSeed(world),
};
