/** The sentinel is a Pod that only waits to be evicted. That signals a drain to an operator that may not read Nodes. */
import type { Pod } from "../../../framework/index.ts";
import type { MemberPod } from "../model/observation.ts";
import type { ClusterState } from "../model/state.ts";
import { helperMetadata, smallPodSpec } from "./helper-pod.ts";

const idle = "trap 'exit 0' TERM; while true; do sleep 86400 & wait; done";

export const sentinelName = (member: string) => `${member}-sentinel`;

export function sentinelOf(state: ClusterState, { name, node, object }: MemberPod): Pod {
  return {
    metadata: helperMetadata(state, sentinelName(name), [
      { apiVersion: "v1", kind: "Pod", name, uid: object.metadata.uid ?? "", controller: true },
    ]),
    spec: {
      ...smallPodSpec(state, node, "sentinel", ["/bin/sh", "-c", idle]),
      restartPolicy: "Always",
      tolerations: state.spec.pod?.tolerations,
    },
  };
}
