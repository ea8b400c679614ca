/**
 * Builds a rehearsal's Pod, and reads the result from its status. The Pod is a temporary etcd member, which listens on
 * loopback only, so that no client can reach it.
 */
import * as z from "zod";
import type { ClusterSpec } from "../../api/cluster.ts";
import { qualified } from "../../api/kind.ts";
import type { ImageDefaults } from "../../api/pod-policy.ts";
import { minorOf } from "../../etcd/versions.ts";
import { controllerReference, type Pod, type Secret } from "../../framework/index.ts";
import { ports } from "../../resources/cluster/addresses.ts";
import { etcdctlVariables, etcdProgram } from "../../resources/cluster/etcd-container.ts";
import { hasEnded, isAt, causeInOutput, troubleOf } from "../../resources/cluster/pod-status.ts";
import type { AssignedIDs } from "../../resources/helper-pods/assigned-ids.ts";
import { bypassMesh, helperPodSpec, operatorProgram } from "../../resources/helper-pods/build.ts";
import { backups, type EtcdBackup } from "../../resources/kinds.ts";
import { channelPort } from "../../snapshots/transfer/channel.ts";
import * as restoreContainers from "../cluster/manifests/restore-containers.ts";
import { securityOf } from "../cluster/manifests/security.ts";
import { dataDirectory, dataMount } from "../cluster/manifests/volumes.ts";
import type { Target } from "../cluster/model/state.ts";

/** Its value is the EtcdBackup's UID, as a name may be too long for a label. */
export const rehearsalLabel = qualified("rehearsal-of");

export const keyName = ({ metadata }: EtcdBackup) => `rehearsal-${metadata.uid}`;

export interface RehearsalSetup {
  backup: EtcdBackup;
  /** The spec of the cluster that is backed up. Its Pod settings are known to be admitted in this namespace. */
  spec: ClusterSpec;
  target: Target;
  images?: ImageDefaults;
  assignedIDs?: AssignedIDs;
  operatorImage: string;
  timeout: number;
}

const member = "rehearsal";
const clientAddress = `127.0.0.1:${ports.client}`;

// A quota may demand both requests and limits.
const checkResources = { requests: { cpu: "10m", memory: "64Mi" }, limits: { cpu: "1", memory: "256Mi" } };

function metadataOf(backup: EtcdBackup) {
  const { namespace, uid = "" } = backup.metadata;
  const owner = controllerReference({
    ...backup,
    apiVersion: `${backups.group}/${backups.version}`,
    kind: backups.kind,
  });
  return {
    namespace,
    labels: { [rehearsalLabel]: uid },
    ownerReferences: [{ ...owner, blockOwnerDeletion: undefined }],
  };
}

export const keySecret = (backup: EtcdBackup, key: string): Secret => ({
  metadata: { ...metadataOf(backup), name: keyName(backup) },
  stringData: { key },
});

const etcdCommand = [
  etcdProgram,
  `--name=${member}`,
  `--data-dir=${dataDirectory}`,
  `--listen-peer-urls=${restoreContainers.loopbackPeerURL}`,
  `--listen-client-urls=http://${clientAddress}`,
  `--advertise-client-urls=http://${clientAddress}`,
];

/** It copies none of the cluster's labels or environment variables, which could put it in a Service or open a port. */
export function rehearsalPod(
  { backup, spec, target, images, assignedIDs, operatorImage, timeout }: RehearsalSetup,
  suffix: string,
): Pod {
  const { annotations, resources } = spec.pod ?? {};
  const security = securityOf({ spec, record: {}, assignedIDs });
  const step = (name: string, image: string, command: string[]) => ({
    name,
    image,
    command,
    resources,
    securityContext: security.container,
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [restoreContainers.snapshotMount, dataMount],
  });
  const stem = backup.metadata.name.replaceAll(".", "-").slice(0, 40);
  return {
    metadata: {
      ...metadataOf(backup),
      name: `${stem}-rehearsal-${suffix}`,
      annotations: bypassMesh(channelPort, annotations),
    },
    spec: helperPodSpec(
      { spec, images },
      {
        // The kubelet stops the Pod even if no operator is running.
        activeDeadlineSeconds: Math.ceil(timeout / 1000),
        securityContext: security.pod,
        volumes: [restoreContainers.snapshotMount, dataMount].map(({ name }) => ({ name, emptyDir: {} })),
        initContainers: [
          {
            ...step("receive", operatorImage, restoreContainers.receiveCommand(target.version)),
            env: [restoreContainers.channelKey(keyName(backup))],
          },
          {
            ...step("restore", target.image, restoreContainers.restoreCommand(target.version, member, dataDirectory)),
            env: etcdctlVariables(minorOf(target)),
          },
        ],
        containers: [
          step("etcd", target.image, etcdCommand),
          {
            ...step("check", operatorImage, [
              operatorProgram,
              "check-member",
              restoreContainers.snapshotFile,
              clientAddress,
            ]),
            resources: checkResources,
          },
        ],
      },
    ),
  };
}

const findings = z.object({ revision: z.int(), keys: z.int().optional() });
export type Findings = z.infer<typeof findings>;

export type PodOutcome =
  | { kind: "passed"; findings: Findings }
  | { kind: "failed"; reason: string }
  | { kind: "receiving"; host: string }
  | { kind: "waiting"; for: string };

const failed = (reason: string): PodOutcome => ({ kind: "failed", reason });

export function outcomeOfPod(pod: Pod, now: number): PodOutcome {
  const { initContainerStatuses = [], containerStatuses = [], podIP, message, phase } = pod.status ?? {};
  const containers = [...initContainerStatuses, ...containerStatuses];
  for (const { name, image, state: { terminated: end, waiting } = {} } of containers) {
    if (name === "check" && end?.exitCode === 0) {
      return { kind: "passed", findings: findings.parse(JSON.parse(end.message ?? "{}")) };
    }
    if (end && (end.exitCode !== 0 || name === "etcd")) {
      const cause = end.reason === "OOMKilled" ? "out of memory; raise the cluster's spec.pod.resources" : undefined;
      return failed(`its ${name} step failed: ${cause ?? message ?? causeInOutput(end.message ?? "")}`);
    }
    if (["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"].includes(waiting?.reason ?? "")) {
      return failed(`its Pod cannot pull ${image}; check verify.image and the cluster's pod.imagePullSecrets`);
    }
  }
  if (hasEnded(pod)) return failed(`its Pod ended: ${message ?? phase}`);
  if (isAt(pod, "receive") && podIP) return { kind: "receiving", host: podIP };
  const running = containers.find(({ state }) => state?.running);
  return { kind: "waiting", for: troubleOf(pod, now)?.message ?? (running ? `its ${running.name} step` : "its Pod") };
}
