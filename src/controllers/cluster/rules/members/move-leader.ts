import { supports } from "../../../../etcd/versions.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { clusters } from "../../../../resources/kinds.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";
import { mayLead } from "../common/member-health.ts";

/** Moves leadership to the member that the annotation `move-leader` names. */

const reason = "MovingLeader";

/** A request that cannot be met now is dropped, so that it does not take effect at an unexpected time. */
export function moveLeaderOnRequest(state: ClusterState): Step | undefined {
  const { cluster, voters } = state;
  const asked = annotationOf(cluster, "moveLeader");
  if (asked === undefined) return undefined;
  const heir = voters.find(({ name, leader }) => name === asked && !leader);
  const via = voters.find(({ leader, version = "" }) => leader && supports(version, "moveLeader"));
  if (via && heir?.id && mayLead(state, heir)) {
    return {
      kind: "moveLeader",
      via,
      id: heir.id,
      reason,
      message: `move leadership from ${via.name} to ${heir.name}`,
    };
  }
  const metadata = {
    resourceVersion: cluster.metadata.resourceVersion,
    annotations: { [annotationKeys.moveLeader]: null },
  };
  return {
    kind: "patch",
    edits: [mergeEdit(clusters, cluster, { metadata })],
    reason,
    message: "remove the annotation move-leader",
  };
}
