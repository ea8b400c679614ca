// Everything for which the operator may wait for a person. The status must give one of the `reasons`, and say what
// `advises` matches. `holds` is the model's own confirmation that it is so, and `follow` does as the status says.
import { isDeepStrictEqual } from "node:util";
import { passwordIn, setPassword } from "./access.ts";
import { recoverAnnotation } from "./clients.ts";
import { minorOf } from "./etcd-versions.ts";
import { deleteWithClaim, edit, editClaims, restoreFrom, saveSnapshot } from "./faults.ts";
import { formedAnnotation, lifecycleMoves, putBack, valueAt } from "./lifecycle.ts";
import { missingClass, missingVersion } from "./nodes.ts";
import { wantsAuth } from "./protections.ts";
import { importFaults, oldMembersOf } from "./source.ts";
import { tlsPolicies } from "./tls.ts";

const retiredAnnotation = "etcd.database.coreos.com/retired";

const specOf = ({ cluster }) => cluster.spec;
const editing = (spec) => (simulation) => edit(simulation, spec);
const annotate = ({ api }, annotations, plural = "etcdclusters", name = "db") =>
  api.patch(plural, name, { metadata: { annotations } });

const clusterWithID = ({ etcd }, id) => [...etcd.clusters.values()].find((cluster) => cluster.id === id);
const isBeyondRepair = (simulation, cluster) =>
  cluster && simulation.soundVoters(cluster) <= simulation.etcd.voters(cluster).length / 2;

/** The etcd cluster that the EtcdCluster stands for has lost the data of a majority. */
const hasLostQuorum = (simulation) =>
  isBeyondRepair(simulation, clusterWithID(simulation, simulation.cluster.status.clusterID) ?? simulation.live);

const diskOf = ({ api, nodes }, name) =>
  nodes.disks.get((api.get("persistentvolumeclaims", name) ?? api.get("pods", name))?.metadata.uid);
const isDamaged = (disk) => disk && (disk.corrupt || disk.damagedWal || disk.wasEmptied);
const isMemberPod = ({ spec }) => spec.containers[0].name === "etcd";
const membersIn = (message) => [...new Set(message.match(/db-[a-z0-9]{10}/g))];
const sourceVersionOf = ({ source }) => source[0].version;

/** Restores whatever has the most writes. */
function restoreBackup(simulation) {
  const copies = [...simulation.bucket.copies(), { writes: simulation.backup }];
  return restoreFrom(simulation, copies.sort((a, b) => b.writes.length - a.writes.length)[0].source);
}

/** The spec with which the members last ran well, but for what no edit can take back or may leave out. */
function revertedSpec({ goodSpec, cluster: { spec } }) {
  const { persistentVolumeClaimSpec } = goodSpec.pod;
  const emptyDir =
    !persistentVolumeClaimSpec && (spec.pod.persistentVolumeClaimSpec ?? spec.pod.emptyDir) ? {} : undefined;
  const TLS = goodSpec.TLS ?? (spec.TLS && { enabled: false });
  const { auth, retainClaims, import: policy } = spec;
  const reverted = { ...goodSpec, pod: { ...goodSpec.pod, emptyDir }, TLS, auth, retainClaims, import: policy };
  return JSON.parse(JSON.stringify(reverted));
}

/** The operator cannot prove that data is damaged or was never there, nor, without its status, which members it had. */
function isBeyondProof(simulation) {
  const { roster = [], rosterConfirmed, clusterID } = simulation.cluster.status;
  const neverStarted = clusterWithID(simulation, clusterID)?.members.some(
    ({ hadDisk, learner }) => !hadDisk && !learner,
  );
  return !rosterConfirmed || neverStarted || roster.some(({ name }) => isDamaged(diskOf(simulation, name)));
}

const isAvailable = ({ status }) =>
  status.conditions.some(({ type, status: is }) => type === "Available" && is === "True");
const confirmationOf = ({ cluster }) => cluster.status.clusterID ?? "unknown";
const isConfirmed = (simulation) =>
  simulation.cluster.metadata.annotations?.[recoverAnnotation] === confirmationOf(simulation);

/** A person's own edits, which the operator cannot or must not carry out. */
const edits = {
  unpause: { reasons: ["Paused"], holds: (simulation) => specOf(simulation).paused, follow: editing({ paused: null }) },
  wake: {
    reasons: ["Hibernated"],
    holds: (simulation) => specOf(simulation).hibernated && !simulation.api.list("pods", "app=etcd").some(isMemberPod),
    follow: editing({ hibernated: null }),
  },
  "give up hibernating": {
    reasons: ["HibernationRefused", "InvalidSpec"],
    advises: /hibernat/,
    holds: (simulation) =>
      specOf(simulation).hibernated &&
      (oldMembersOf(simulation).length > 0 ||
        !specOf(simulation).pod.persistentVolumeClaimSpec ||
        simulation.api.list("persistentvolumeclaims").some(({ metadata }) => metadata.deletionTimestamp) ||
        [...simulation.etcd.processes].some(({ usesClaim }) => !usesClaim)),
    follow: editing({ hibernated: null }),
  },
  "open the rollout window": {
    reasons: ["AwaitingWindow"],
    holds: (simulation) => specOf(simulation).maintenance?.rollout,
    follow: editing({ maintenance: null }),
  },
  "remove the variable": {
    advises: /etcdEnv|ETCD_AUTH_TOKEN/,
    holds: (simulation) => specOf(simulation).pod.etcdEnv,
    follow: editing({ pod: { etcdEnv: null } }),
  },
  "name an image that exists": {
    reasons: ["ImagePullFailed", "QuorumLost"],
    advises: /image/,
    holds: (simulation) => specOf(simulation).version.endsWith(missingVersion),
    follow: (simulation) => edit(simulation, { version: specOf(simulation).version.replace(missingVersion, "40") }),
  },
  "go by way of another version": {
    reasons: ["VersionRefused"],
    advises: /(?:grade to|back to) (3\.\d)/,
    holds: (simulation) =>
      [...simulation.etcd.processes].some(({ version }) => minorOf(version) !== minorOf(specOf(simulation).version)),
    follow: (simulation, [, line]) => edit(simulation, { version: `${line}.40` }),
  },
  "select every node": {
    reasons: ["Unschedulable", "NoRoomToMove", "QuorumLost"],
    advises: /cannot be scheduled/,
    holds: (simulation) => specOf(simulation).pod.nodeSelector,
    follow: editing({ pod: { nodeSelector: null } }),
  },
  "name a StorageClass that exists": {
    reasons: ["Unschedulable", "NoRoomToMove"],
    holds: (simulation) => specOf(simulation).pod.persistentVolumeClaimSpec?.storageClassName === missingClass,
    follow: (simulation) => editClaims(simulation, { storageClassName: "standard" }),
  },
  "let members share a node": {
    reasons: ["Unschedulable", "NoRoomToMove"],
    advises: /anti-affinity/,
    holds: (simulation) => {
      const { api, nodes } = simulation;
      const taken = api.list("pods", "app=etcd").map(({ spec }) => spec.nodeName);
      const fitting = ({ metadata }) =>
        api.get("persistentvolumeclaims", metadata.name)?.status.node ?? Object.keys(nodes.states);
      const isShutOut = (pod) => !pod.spec.nodeName && [fitting(pod)].flat().every((node) => taken.includes(node));
      return specOf(simulation).pod.antiAffinity && api.list("pods").some(isShutOut);
    },
    follow: editing({ pod: { antiAffinity: false } }),
  },
  "put the field back": {
    reasons: ["ProtectionLeftOut", "SourceUnsuitable"],
    advises: /spec\.([\w.]+) was (?:left out|removed)/,
    holds: (simulation, [, field]) => simulation.dropped[field] && !valueAt(specOf(simulation), field),
    follow: (simulation, [, field]) => putBack(simulation, field),
  },
  "create the user's Secret": {
    reasons: ["SecretMissing"],
    advises: /"app"/,
    holds: (simulation) => !passwordIn(simulation, "app"),
    follow: (simulation) => setPassword(simulation, "app", "a late password"),
  },
  "put the kind of token back": {
    reasons: ["TokensNeedStop"],
    holds: (simulation) => simulation.live.auth.enabled,
    follow: (simulation) => {
      const [{ tokenKey }] = simulation.etcd.connected(simulation.live);
      return edit(simulation, { auth: { tokens: tokenKey ? "JWT" : "Simple" } });
    },
  },
  "do without the overlap": {
    reasons: ["OverlapUnsupported"],
    holds: (simulation) => [...simulation.etcd.processes].some(({ version }) => minorOf(version) < 4),
    follow: editing({ TLS: { overlap: null } }),
  },
};

const imports = {
  "cut over": {
    reasons: ["AwaitingCutover"],
    holds: (simulation) => !specOf(simulation).import.cutover && oldMembersOf(simulation).length > 0,
    follow: (simulation) => importFaults["cut over"](simulation),
  },
  "stop the member that returned": {
    reasons: ["MemberReturned"],
    advises: /old-\d/,
    holds: (simulation, [name]) => oldMembersOf(simulation).some((member) => member.name === name),
    follow: ({ etcd, source }, [name]) => {
      const member = source.find((each) => each.name === name);
      member.isScaledDown = etcd.processes.delete(member);
    },
  },
  "stop the source's clients": {
    reasons: ["BootstrapFailed"],
    advises: /stop its clients/,
    holds: ({ clients }) => clients.useSource,
    follow: ({ clients }) => (clients.useSource = false),
  },
  "copy instead of joining": {
    reasons: ["SourceUnsuitable"],
    advises: /has no learners.*method to Copy/,
    holds: (simulation) => minorOf(sourceVersionOf(simulation)) < 4,
    follow: editing({ import: { method: "Copy" } }),
  },
  "apply it again, to copy": {
    reasons: ["SourceUnsuitable"],
    advises: /began by joining/,
    holds: ({ cluster }) => cluster.spec.import.method === "Copy" && cluster.status.import.joined,
    follow: lifecycleMoves["delete the EtcdCluster"],
  },
  "run the source's version": {
    reasons: ["SourceUnsuitable"],
    advises: /set spec.version to ([\d.]+)/,
    holds: (simulation) => minorOf(sourceVersionOf(simulation)) !== minorOf(specOf(simulation).version),
    follow: (simulation, [, version]) => edit(simulation, { version }),
  },
  "do without peer TLS": {
    reasons: ["SourceUnsuitable"],
    advises: /no peer TLS; remove it/,
    holds: (simulation) => specOf(simulation).TLS?.auto ?? specOf(simulation).TLS?.static?.member.peerSecret,
    follow: editing({ TLS: tlsPolicies.off }),
  },
  "confirm that clients can log in": {
    reasons: ["SourceUnsuitable"],
    advises: /set spec.auth.enabled/,
    holds: (simulation) => wantsAuth(specOf(simulation)) && !simulation.source[0].disk.data.auth.enabled,
    follow: editing({ auth: { enabled: true } }),
  },
  "issue the source's kind of token": {
    reasons: ["SourceUnsuitable"],
    advises: /set spec.auth.tokens to (\w+)/,
    holds: ({ source }, [, tokens]) => (tokens === "JWT") === Boolean(source[0].tokenKey),
    follow: (simulation, [, tokens]) => edit(simulation, { auth: { tokens } }),
  },
  "agree to emptyDirs": {
    reasons: ["SourceUnsuitable"],
    advises: /spec.pod.emptyDir/,
    holds: (simulation) => !specOf(simulation).pod.persistentVolumeClaimSpec,
    follow: editing({ pod: { emptyDir: {} } }),
  },
  "save and stop the old member": {
    reasons: ["SourceUnhealthy"],
    advises: /old member at ([\d.]+):2379 still runs/,
    holds: (simulation, [, ip]) =>
      hasLostQuorum(simulation) && [...simulation.etcd.processes].some((each) => each.ip === ip),
    follow: (simulation, [, ip]) => {
      const member = simulation.source.find((each) => each.ip === ip);
      saveSnapshot(simulation, member);
      // What the person does with the snapshot is beyond the operator.
      member.disk.corrupt = simulation.etcd.processes.delete(member);
    },
  },
  "remove the finalizer": {
    reasons: ["SourceUnhealthy"],
    advises: /If they are gone for good, remove the finalizer/,
    holds: (simulation) => simulation.cluster.metadata.deletionTimestamp && isBeyondRepair(simulation, simulation.live),
    follow: ({ api }) => api.patch("etcdclusters", "db", { metadata: { finalizers: null } }),
  },
  // An import refuses a restore, and the source has data to start from.
  "start from the source": {
    reasons: ["WaitingForClaims"],
    advises: /remove the annotation \S+formed/,
    holds: ({ cluster, api, nodes }) =>
      cluster.status.import?.joined &&
      api
        .list("persistentvolumeclaims")
        .every(({ metadata }) => metadata.annotations[retiredAnnotation] ?? !nodes.disks.get(metadata.uid)?.data),
    follow: (simulation) => (simulation.clients.giveUp(), annotate(simulation, { [formedAnnotation]: null })),
  },
  "import nothing": {
    reasons: ["SourceUnreachable"],
    advises: /does not answer/,
    holds: ({ cluster, etcd, source }) =>
      !cluster.status.import?.joined && !source.some((member) => etcd.processes.has(member)),
    follow: (simulation) => (simulation.clients.giveUp(), edit(simulation, { import: null })),
  },
};

const lastSnapshotOf = ({ bucket, cluster }) => bucket.read({ s3: { path: cluster.status.rebuilds[0].source } });

const losses = {
  "give the snapshot's root password": {
    reasons: ["RebuildFailed"],
    advises: /name its root password in spec.auth.rootPasswordSecret/,
    holds: (simulation) => {
      const { enabled, users } = lastSnapshotOf(simulation)?.auth ?? {};
      const { auth } = specOf(simulation);
      return enabled && users.root.password !== (auth && passwordIn(simulation, auth.rootPasswordSecret));
    },
    follow: (simulation) => {
      setPassword(simulation, "earlier", lastSnapshotOf(simulation).auth.users.root.password);
      edit(simulation, { auth: { enabled: true, rootPasswordSecret: "earlier" } });
    },
  },
  "run the snapshot's version": {
    reasons: ["RebuildFailed", "RecoveryFailed", "BootstrapFailed"],
    advises: /the snapshot is from etcd (3\.\d), which is newer/,
    holds: (simulation, [, line]) => minorOf(specOf(simulation).version) < minorOf(line),
    follow: (simulation, [, line]) => edit(simulation, { version: `${line}.40` }),
  },
  "delete the damaged member": {
    reasons: ["EtcdCrashed", "NodeUnreachable"],
    advises: /kubectl delete -n ns (?:pvc,)?pod ([\w-]+)/,
    holds: (simulation, [, name]) => isDamaged(diskOf(simulation, name)),
    follow: (simulation, [, name]) => deleteWithClaim(simulation, name),
  },
  "rescue the last copy": {
    reasons: ["LastCopy"],
    advises: /kubectl delete -n ns pod ([\w-]+)/,
    holds: hasLostQuorum,
    follow: (simulation, [, name]) => deleteWithClaim(simulation, name),
  },
  "delete the initial members' PVCs": {
    reasons: ["FoundersLost"],
    advises: /delete the PVCs (.*)/,
    holds: (simulation, [, names]) =>
      membersIn(names).every((name) => !simulation.served.includes(diskOf(simulation, name)?.data?.cluster)),
    follow: (simulation, [, names]) => membersIn(names).map((name) => deleteWithClaim(simulation, name)),
  },
  "ask for recovery": {
    advises: /kubectl annotate .* \S+\/recover=(\w+)/,
    holds: (simulation) => hasLostQuorum(simulation) && !isConfirmed(simulation),
    follow: (simulation, [, id]) => annotate(simulation, { [recoverAnnotation]: id }),
  },
  // The manual's cure for this reason.
  "run kubectl etcd recover": {
    reasons: ["NoQuorum", "WaitingForClaims"],
    holds: (simulation) => hasLostQuorum(simulation) && isBeyondProof(simulation) && !isConfirmed(simulation),
    follow: (simulation) => annotate(simulation, { [recoverAnnotation]: confirmationOf(simulation) }),
  },
  // The operator cannot tell damage from a setting that etcd does not start with, so it replaces no member meanwhile.
  "revert the spec": {
    reasons: ["EtcdCrashed"],
    advises: /etcd in Pod (\S+) exited/,
    holds: (simulation, [, name]) =>
      isDamaged(diskOf(simulation, name)) && !isDeepStrictEqual(specOf(simulation), revertedSpec(simulation)),
    follow: (simulation) =>
      simulation.api.update("etcdclusters", "db", (cluster) => ({ ...cluster, spec: revertedSpec(simulation) })),
  },
  "choose the PVCs": {
    reasons: ["AmbiguousClaims"],
    advises: /several etcd clusters \((.*?)\)/,
    holds: (simulation, [, ids]) => ids.split(", ").every((id) => clusterWithID(simulation, id)),
    follow: (simulation, [, list]) => {
      const ids = list.split(", ");
      const id = ids.find((each) => each === simulation.live?.id) ?? ids.at(-1);
      return annotate(simulation, { [formedAnnotation]: `db/${id}` });
    },
  },
  "go back to the retired PVCs": {
    reasons: ["WaitingForClaims"],
    advises: /remove their annotation \S+retired/,
    holds: ({ api }) =>
      api.list("persistentvolumeclaims", "app=etcd").every(({ metadata }) => metadata.annotations[retiredAnnotation]),
    follow: (simulation) => {
      if (!simulation.clients.isOnDisk()) simulation.clients.giveUp();
      for (const { metadata } of simulation.api.list("persistentvolumeclaims"))
        annotate(simulation, { [retiredAnnotation]: null }, "persistentvolumeclaims", metadata.name);
    },
  },
  "restore a backup": {
    reasons: ["NoDataLeft", "WaitingForClaims", "QuorumLost", "RecoveryFailed", "RebuildFailed"],
    advises: /apply an EtcdRestore|restore a backup/,
    holds: (simulation) => {
      const { api, clients, cluster } = simulation;
      const disks = (cluster.status.roster ?? []).map(({ name }) => diskOf(simulation, name));
      const isRestoring = api.list("etcdrestores").some(({ status }) => status?.phase === "Pending");
      return !clients.isOnDisk(disks) && !cluster.status.rebuild && !isAvailable(cluster) && !isRestoring;
    },
    follow: restoreBackup,
  },
};

const restores = {
  "confirm the restore": {
    reasons: ["Refused"],
    advises: /etcdrestore (\S+) (\S+)=(\S+)/,
    holds: ({ api, clients, createdAgain, now }, [, name, , uid]) => {
      const age = now - Date.parse(api.get("etcdrestores", name).metadata.creationTimestamp);
      return !clients.unwanted.has(uid) && (createdAgain.has(uid) || age > 900_000);
    },
    follow: (simulation, [, name, key, uid]) => annotate(simulation, { [key]: uid }, "etcdrestores", name),
  },
  "delete the restore": {
    reasons: ["Refused"],
    advises: /^(\S+): .*(?:has run before|does not know)/,
    holds: ({ api, clients }, [, name]) => clients.unwanted.has(api.get("etcdrestores", name).metadata.uid),
    follow: ({ api }, [, name]) => api.remove("etcdrestores", name),
  },
};

const waits = Object.entries({ ...edits, ...imports, ...losses, ...restores });

/** What the statuses ask of a person, the most urgent first. */
function requestsOf({ api, cluster }) {
  const find = (type) => cluster.status?.conditions?.find((condition) => condition.type === type) ?? [];
  const ofRestores = api.list("etcdrestores").flatMap(({ metadata, status }) => {
    const { message } = status?.conditions?.find((condition) => condition.message) ?? {};
    return status?.phase === "Refused" ? { reason: "Refused", message: `${metadata.name}: ${message}` } : [];
  });
  // A person reads why the last attempt failed before making another.
  const failure = find("Recovering").reason === "RebuildFailed" ? find("Recovering") : [];
  return [failure, find("Degraded"), find("Progressing"), find("Importing"), find("Available"), ofRestores].flat();
}

/** Follows the first piece of advice that the model confirms. Returns its name, or undefined if there is none. */
export function followAdvice(simulation) {
  for (const { reason, message = "" } of requestsOf(simulation)) {
    for (const [name, { reasons = [reason], advises = /^/, holds, follow }] of waits) {
      const advice = reasons.includes(reason) && advises.exec(message);
      if (!advice || !holds(simulation, advice)) continue;
      simulation.log.push(`${name}, as ${reason} advises: ${message}`);
      follow(simulation, advice);
      return name;
    }
  }
  return undefined;
}
