/** Security contexts that meet the restricted Pod Security level, unless the user or old data says otherwise. */
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import type { AssignedIDs } from "../../../resources/helper-pods/assigned-ids.ts";
import { defaultIDs, restrictedPod } from "../../../resources/helper-pods/build.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import type { ClusterState } from "../model/state.ts";

type Settings = Pick<ClusterState, "spec" | "record" | "assignedIDs"> & Partial<Pick<ClusterState, "members">>;

/** Members that already run under the default ID keep it, because their files belong to that user. */
function idsOf({ assignedIDs, members = [] }: Settings): AssignedIDs {
  const runsAsDefault = members.some(({ pod }) => pod?.object.spec?.securityContext?.runAsUser === defaultIDs.user);
  return assignedIDs && !runsAsDefault ? assignedIDs : defaultIDs;
}

export function securityOf(settings: Settings) {
  const { spec, record } = settings;

  const { securityContext: pod, containerSecurityContext: container } = spec.pod ?? {};
  const wantsRoot = [pod, container].some((context) => context?.runAsUser === 0 || context?.runAsNonRoot === false);
  // The CoreOS operator ran etcd as root, and its files are readable by nobody else.
  if (wantsRoot || record.adopted) return { pod, container };
  return {
    pod: { ...restrictedPod(idsOf(settings)), ...pod },
    container: {
      ...(!container?.privileged && { allowPrivilegeEscalation: false }),
      capabilities: { drop: ["ALL"] },
      ...container,
    },
  };
}

/** For an ephemeral container that reads the member's files, as the user that etcd runs as. */
export function securityContextOfEtcd(pod: Pod) {
  return { runAsUser: pod.spec?.securityContext?.runAsUser ?? 0, ...etcdSpecOf(pod)?.securityContext };
}
