/** A lender serves the database file of a member whose etcd does not answer, or of a claim that has no member. */
import type { Claim } from "../../../framework/index.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import { channelPort } from "../../../snapshots/transfer/channel.ts";
import { keyName } from "../model/addresses.ts";
import type { Observation } from "../model/state.ts";
import { helperMetadata } from "./helper-pod.ts";
import { pullSecretsOf } from "./images.ts";
import { ownerOf } from "./metadata.ts";
import { dataDirectory, dataMount } from "./pod.ts";
import { channelKey, operatorProgram } from "./restore-containers.ts";
import { securityContextOfEtcd, securityOf } from "./security.ts";

/** An earlier attempt's lender cannot be removed, and may still hold its port. */
export const lenderPort = (index: number) => channelPort + index;
export const lenderName = (seed: string) => `lend-${seed.slice(-10)}`;
export const lenderPodName = (claim: string, seed: string) => `${claim}-${lenderName(seed)}`;

const lender = (seed: string, image: string, port: number) => ({
  name: lenderName(seed),
  image,
  command: [operatorProgram, "lend-snapshot", `${dataDirectory}/member/snap/db`, String(port)],
  env: [channelKey(keyName(seed))],
  volumeMounts: [{ ...dataMount, readOnly: true }],
});

/** An ephemeral container for a member's Pod. */
export function lenderContainer(pod: Pod, seed: string, operatorImage: string) {
  const port = lenderPort(pod.spec?.ephemeralContainers?.length ?? 0);
  return { ...lender(seed, operatorImage, port), securityContext: securityContextOfEtcd(pod) };
}

export function lenderPod(observation: Observation, claim: Claim, seed: string, operatorImage: string): Pod {
  const { resources, affinity, nodeSelector, tolerations, serviceAccountName } = observation.spec.pod ?? {};
  const { pod, container } = securityOf(observation);
  return {
    metadata: helperMetadata(observation, lenderPodName(claim.metadata.name, seed), [ownerOf(observation)]),
    spec: {
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity },
      nodeSelector,
      tolerations,
      serviceAccountName,
      imagePullSecrets: pullSecretsOf(observation),
      securityContext: pod,
      containers: [
        {
          ...lender(seed, operatorImage, lenderPort(0)),
          resources,
          securityContext: { runAsUser: pod?.runAsUser ?? 0, ...container },
        },
      ],
      volumes: [{ name: dataMount.name, persistentVolumeClaim: { claimName: claim.metadata.name } }],
    },
  };
}

export const lenderPodsOf = ({ sentinels }: Observation) =>
  sentinels.filter(({ spec }) => spec?.containers.some(({ command }) => command?.[1] === "lend-snapshot"));
