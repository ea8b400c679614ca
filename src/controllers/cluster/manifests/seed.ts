/**
 * A seed's Pod, PVC and key. The Pod is a member's Pod that first receives a snapshot and restores it. It lacks the
 * cluster's labels until the Opening phase, so no Service selects it and no old member's anti-affinity keeps it out.
 */
import { createHash } from "node:crypto";
import { type Rebuild, seedNamesOf } from "../../../api/rebuild.ts";
import { minorOf, supports } from "../../../etcd/versions.ts";
import type { Claim, Pod, Secret } from "../../../framework/index.ts";
import { keyName, temporaryPeerURL } from "../../../resources/cluster/addresses.ts";
import {
  annotationKeys,
  restoredAnnotation,
  seedGroupLabel,
  seedLabel,
} from "../../../resources/cluster/annotations.ts";
import { etcdctlVariables } from "../../../resources/cluster/etcd-container.ts";
import { catchUpStep, restoreStepOf } from "../../../resources/cluster/pod-status.ts";
import { bypassMesh, operatorProgram } from "../../../resources/helper-pods/build.ts";
import { channelPort } from "../../../snapshots/transfer/channel.ts";
import type { ClusterState } from "../model/state.ts";
import { busyboxImage, namespaceGuard } from "./check-dns.ts";
import { claimOf } from "./claim.ts";
import { environmentOf, walVariable } from "./environment.ts";
import { ownerOf } from "./metadata.ts";
import { spreadAmong } from "./placement.ts";
import { podOf, userContainers } from "./pod.ts";
import { channelKey, receiveCommand, restoreCommand, snapshotFile, snapshotMount } from "./restore-containers.ts";
import { dataDirectory, dataMount, storageOf } from "./volumes.ts";

export const keyOfSecret = (secret: Secret) => Buffer.from(secret.data?.["key"] ?? "", "base64");

/** More than a busy cluster writes in a week, as etcd's documentation advises. */
const revisionMargin = 1_000_000_000;

const stagingDirectory = `${dataMount.mountPath}/restored`;

/**
 * Identifies the snapshot that the data directory was made from, by the SHA-256 in that snapshot's last 32 bytes. Seeds
 * that start together must agree on it.
 */
const checksumFile = `${dataMount.mountPath}/snapshot-checksum`;

const hostsFile = "hosts";
const hostsMount = { name: snapshotMount.name, subPath: hostsFile, mountPath: "/etc/hosts", readOnly: true };

// A restore writes the WAL into the data directory, and etcd would not find it there if ETCD_WAL_DIR is set.
const install = `
set -e
${namespaceGuard.script}
if ! [ -d ${dataDirectory} ]; then
  tail -c 32 ${snapshotFile} | sha256sum > ${checksumFile}
  mv ${stagingDirectory} ${dataDirectory}
fi
cat ${checksumFile} > /dev/termination-log || true
wal=${dataDirectory}/member/wal
if [ -n "$${walVariable}" ] && [ -d $wal ] && ! [ $wal -ef "$${walVariable}" ]; then
  mkdir -p "$${walVariable}"
  find $wal -maxdepth 1 -name '*.wal' -exec mv {} "$${walVariable}" ';'
  rmdir $wal || true
fi
rm -rf ${stagingDirectory} ${snapshotFile}
sync
`;

const restored = {
  name: "RESTORED",
  valueFrom: { fieldRef: { fieldPath: `metadata.annotations['${restoredAnnotation}']` } },
};

function seedMetadata(state: ClusterState, name: string) {
  const { namespace } = state;
  return { name, namespace, labels: { [seedLabel]: state.name }, ownerReferences: [ownerOf(state)] };
}

export const seedKey = (state: ClusterState, seed: string): Secret => ({
  metadata: seedMetadata(state, keyName(seed)),
  stringData: { key: createHash("sha256").update(`key/${state.secretEntropy}`).digest("hex") },
});

export function seedClaim(state: ClusterState, name: string): Claim {
  const claim = claimOf(state, { name }, "resume");
  const annotations = { ...claim.metadata.annotations, [annotationKeys.version]: state.target.version };
  return { ...claim, metadata: { ...claim.metadata, ...seedMetadata(state, name), annotations } };
}

/** How far to move the snapshot's revision, so that it passes every one that a client can have seen. */
function revisionBump(
  { etcdReport, stored }: ClusterState,
  { snapshot, rewound, snapshotRevision = 0 }: Rebuild,
): number {
  if (!snapshot && !rewound) return revisionMargin;
  const seen = [...etcdReport.answers.values(), ...(stored.rebuilds ?? [])].map(({ revision = 0 }) => revision);
  return revisionMargin + Math.max(0, Math.max(0, ...seen) - snapshotRevision);
}

/**
 * The token decides the cluster ID. Seeds whose Pods are all created again get a new one, because the earlier Pods may
 * still run on a node that is cut off, and must not be taken for the same members.
 */
function tokenFlag({ seeds, entropy }: ClusterState, { id }: Rebuild): string {
  const flag = "--initial-cluster-token=";
  const ofOthers = seeds.flatMap(
    ({ pod }) => (pod && !pod.metadata.deletionTimestamp && restoreStepOf(pod)?.command) || [],
  );
  return ofOthers.find((word) => word.startsWith(flag)) ?? `${flag}${id}/${entropy}`;
}

function restoreOnce(state: ClusterState, rebuild: Rebuild, name: string, version: string): string[] {
  const bump = [`--bump-revision=${revisionBump(state, rebuild)}`, "--mark-compacted"];
  const peerURLs =
    rebuild.seed?.others &&
    Object.fromEntries(seedNamesOf(rebuild).map((seed) => [seed, temporaryPeerURL(state, seed)]));
  return [
    ...restoreCommand(version, name, stagingDirectory, peerURLs),
    tokenFlag(state, rebuild),
    // These hold every revision that clients have seen, so the history is kept.
    ...(supports(version, "bumpRevision") && !rebuild.copiedRevision && rebuild.takeover !== "Switchover" ? bump : []),
    // The image may have no shell with which to skip a finished restore, so the command prints its help instead.
    "--help=$(RESTORED)",
  ];
}

export function seedPod(
  state: ClusterState,
  rebuild: Rebuild,
  seed: { name: string; claim?: Claim },
  operatorImage: string,
): Pod {
  const { name } = seed;
  const { version, image } = state.target;
  const { metadata, spec = { containers: [] } } = podOf(state, seed, "resume");
  const { resources, securityContext } = spec.containers[0] ?? {};
  const step = { resources, securityContext, terminationMessagePolicy: "FallbackToLogsOnError" };
  const storage = storageOf(state, seed);
  const volumeMounts = [snapshotMount, ...storage.mounts];
  const first = rebuild.seed?.name ?? name;
  const group = rebuild.seed?.others && { [seedGroupLabel]: first };
  const hostsMounts = group ? [hostsMount] : [];
  const { podAntiAffinity, topologySpreadConstraints } = (group && spreadAmong(state, group)) ?? {};
  const receiving = { ...step, image: operatorImage, env: [restored, channelKey(keyName(first))] };
  const catchUp = {
    ...receiving,
    name: catchUpStep,
    command: [operatorProgram, "catch-up", `${dataDirectory}/member/snap/db`],
    volumeMounts: [dataMount],
  };
  return {
    metadata: {
      ...seedMetadata(state, name),
      labels: { ...state.spec.pod?.labels, [seedLabel]: state.name, ...group },
      annotations: {
        ...bypassMesh(channelPort, metadata.annotations),
        [annotationKeys.gate]: "resume",
        [restoredAnnotation]: "false",
      },
    },
    spec: {
      ...spec,
      affinity: { ...spec.affinity, podAntiAffinity },
      topologySpreadConstraints,
      containers: spec.containers.map((container) =>
        container.name === "etcd"
          ? { ...container, volumeMounts: [...(container.volumeMounts ?? []), ...hostsMounts] }
          : container,
      ),
      volumes: [...(spec.volumes ?? []), { name: snapshotMount.name, emptyDir: {} }],
      initContainers: [
        ...userContainers(state, "initContainers"),
        {
          ...receiving,
          name: "receive",
          command: [...receiveCommand(version), ...(group ? [`${snapshotMount.mountPath}/${hostsFile}`] : [])],
          volumeMounts: [snapshotMount],
        },
        {
          ...step,
          name: "restore",
          image,
          command: restoreOnce(state, rebuild, name, version),
          env: [restored, ...etcdctlVariables(minorOf(state.target))],
          volumeMounts: [...volumeMounts, ...hostsMounts],
        },
        {
          ...step,
          name: "install",
          image: busyboxImage(state),
          command: ["/bin/sh", "-c", install],
          env: [
            ...environmentOf(state).filter((variable) => variable.name === walVariable),
            ...storage.env,
            ...namespaceGuard.env(state),
          ],
          volumeMounts,
        },
        ...(rebuild.catchUp ? [catchUp] : []),
      ],
    },
  };
}
