/** What the rules need to know about the source of an import. */
import { compareVersions } from "../../../../etcd/versions.ts";
import { isImporting } from "../../model/members.ts";
import type { Peer, Source } from "../../model/observation.ts";
import { hasCondition } from "../../model/pod-status.ts";
import type { ClusterState } from "../../model/state.ts";

export const sourceVersion = ({ members }: Source) =>
  members.flatMap(({ answer }) => answer?.version ?? []).sort(compareVersions)[0];

export const sourceVoters = (state: ClusterState) =>
  isImporting(state) ? (state.source?.members.filter(({ listed }) => !listed.learner) ?? []) : [];

/** Every member that counts toward quorum. */
export const allVoters = (state: ClusterState): Peer[] => [...state.voters, ...sourceVoters(state)];

/** Once an old member has been removed, unsetting the field no longer stops the cutover. */
export const isCuttingOver = ({ spec, stored }: ClusterState) =>
  Boolean(spec.import?.cutover ?? false) || stored.import !== undefined;

/** How many of the cluster's members may vote. Until the cutover, the source's members alone must be a majority. */
export const votersAllowed = (state: ClusterState) =>
  isCuttingOver(state) ? state.spec.size : Math.min(state.spec.size, Math.max(0, sourceVoters(state).length - 1));

export const isGatewayReady = ({ gateway }: ClusterState) =>
  gateway !== undefined && !gateway.metadata.deletionTimestamp && hasCondition(gateway, "Ready");
