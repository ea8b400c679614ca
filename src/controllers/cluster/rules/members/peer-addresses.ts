/**
 * Spares members that return at new addresses the wait for cached DNS answers. Two members are connected as soon as one
 * of them can find the other, so it is enough to tell each the addresses of those that returned just before it.
 */
import { memberHost } from "../../../../resources/cluster/addresses.ts";
import { cachedForSeconds, hasOwnHostsFile, hostsContainer } from "../../manifests/hosts-file.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { addEphemeralContainer } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";

const [telling, tidying] = ["peer-addresses", "forget-peer-addresses"];

const hasContainer = ({ object }: MemberPod, name: string) =>
  object.spec?.ephemeralContainers?.some((container) => container.name === name);

function entriesFor(state: ClusterState, member: Member): string[] {
  return state.members.flatMap(({ name, pod }) => {
    const hasMoved = pod?.start === "resume" && pod.published && pod.uptime < cachedForSeconds * 1000;
    const address = hasMoved && name !== member.name && pod.object.status?.podIP;
    return address ? `${address} ${memberHost(state, name)}` : [];
  });
}

/** A container that was killed has left its entries behind, and they would be wrong once those peers move again. */
const wasKilled = ({ object }: MemberPod) =>
  object.status?.ephemeralContainerStatuses?.some(({ name, state }) => name === telling && state?.terminated?.exitCode);

/** Members wait for DNS if an admission policy refuses this. */
export function tellPeerAddresses(state: ClusterState): Step | undefined {
  const edits = state.members.flatMap((member) => {
    const { pod } = member;
    if (!pod || pod.ending || !hasOwnHostsFile(pod.object)) return [];
    const name = wasKilled(pod) ? tidying : telling;
    const isAboutToStart = !pod.running && (pod.published || !pod.gated);
    const entries = isAboutToStart ? entriesFor(state, member) : [];
    if (hasContainer(pod, name) || (name === telling && entries.length === 0)) return [];
    return addEphemeralContainer(pod.object, hostsContainer(state, pod.object, name, entries));
  });
  if (edits.length === 0) return undefined;
  const message = `update the peers' addresses for ${namesOf(edits.map(({ object }) => object.metadata))}`;
  return { kind: "patch", edits, reason: progressReason(state), message, optional: true, routine: true };
}
