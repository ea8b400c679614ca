/**
 * The helper container that serves a database file during a recovery, for a member whose etcd does not answer or a PVC
 * that has no member.
 */
import type { Claim } from "../../../framework/index.ts";
import { keyName } from "../../../resources/cluster/addresses.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import { channelPort } from "../../../snapshots/transfer/channel.ts";
import type { ClusterState } from "../model/state.ts";
import { helperMetadata } from "./helper-pod.ts";
import { helperPodSpec, operatorProgram } from "../../../resources/helper-pods/build.ts";
import { ownerOf } from "./metadata.ts";
import { channelKey } from "./restore-containers.ts";
import { securityContextOfEtcd, securityOf } from "./security.ts";
import { dataDirectory, dataMount } from "./volumes.ts";

/** An earlier attempt's ephemeral container cannot be removed and may still hold its port, so each takes another. */
export const databaseServerPort = (index: number) => channelPort + index;
export const databaseServerName = (seed: string) => `lend-${seed.slice(-10)}`;
export const databaseServerPodName = (claim: string, seed: string) => `${claim}-${databaseServerName(seed)}`;

const serverContainer = (seed: string, image: string, port: number) => ({
  name: databaseServerName(seed),
  image,
  command: [operatorProgram, "lend-snapshot", `${dataDirectory}/member/snap/db`, String(port)],
  env: [channelKey(keyName(seed))],
  volumeMounts: [{ ...dataMount, readOnly: true }],
});

/** An ephemeral container for a member's Pod. */
export function databaseServerContainer(pod: Pod, seed: string, operatorImage: string) {
  const port = databaseServerPort(pod.spec?.ephemeralContainers?.length ?? 0);
  return { ...serverContainer(seed, operatorImage, port), securityContext: securityContextOfEtcd(pod) };
}

export function databaseServerPod(state: ClusterState, claim: Claim, seed: string, operatorImage: string): Pod {
  const { resources } = state.spec.pod ?? {};
  const { pod, container } = securityOf(state);
  return {
    metadata: helperMetadata(state, databaseServerPodName(claim.metadata.name, seed), [ownerOf(state)]),
    spec: helperPodSpec(state, {
      securityContext: pod,
      containers: [
        {
          ...serverContainer(seed, operatorImage, databaseServerPort(0)),
          resources,
          securityContext: { runAsUser: pod?.runAsUser ?? 0, ...container },
        },
      ],
      volumes: [{ name: dataMount.name, persistentVolumeClaim: { claimName: claim.metadata.name } }],
    }),
  };
}

export const databaseServerPodsOf = ({ sentinels }: ClusterState) =>
  sentinels.filter(({ spec }) => spec?.containers.some(({ command }) => command?.[1] === "lend-snapshot"));
