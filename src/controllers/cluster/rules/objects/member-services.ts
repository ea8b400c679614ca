/**
 * Keeps a Service for each member, for `spec.service.perMember`. Members' names change when they are replaced, so the
 * Services are numbered, and a label gives each voter a number that is free.
 */
import { memberServiceNames, slotOfService } from "../../../../resources/cluster/client-service.ts";
import { slotLabel } from "../../../../resources/cluster/annotations.ts";
import { pods, services } from "../../../../runtime/kube/resources.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";

const slotOf = ({ object }: MemberPod) => object.metadata.labels?.[slotLabel];

/** A voter keeps its number for as long as that Service is wanted, because clients hold connections through it. */
export function numberMembers(state: ClusterState): Step | undefined {
  const slots = memberServiceNames(state).map((_, index) => String(index));
  const running = state.voters.flatMap(({ pod }) => (pod && !pod.ending ? pod : []));
  const holders = slots.map((slot) => running.find((pod) => slotOf(pod) === slot));
  const waiting = running.filter((pod) => pod.serving && !holders.includes(pod));
  const assigned = slots
    .filter((_, index) => !holders[index])
    .flatMap((slot, index) => {
      const pod = waiting[index];
      return pod ? { pod, slot } : [];
    });
  if (assigned.length === 0) return undefined;
  const edits = assigned.map(({ pod, slot }) =>
    mergeEdit(pods, pod.object, { metadata: { labels: { [slotLabel]: slot } } }),
  );
  const message = `give ${namesOf(assigned.map(({ pod }) => pod))} a Service of their own`;
  return { kind: "patch", edits, reason: "Preparing", routine: true, bookkeeping: true, message };
}

/** After scaling down, a Service stays until its member has left or has taken a lower number. */
export function deleteMemberServices(state: ClusterState): Step | undefined {
  const wanted = memberServiceNames(state);
  const isShrinking = wanted.length > 0 && state.voters.length > state.spec.size;
  const surplus = state.services.filter(
    (service) => slotOfService(service) !== undefined && !wanted.includes(service.metadata.name),
  );
  if (surplus.length === 0 || isShrinking) return undefined;
  const subjects = surplus.map((object) => ({ resource: services, object }));
  const message = `delete the Services ${namesOf(surplus.map(({ metadata }) => metadata))}`;
  return { kind: "delete", subjects, reason: "Preparing", message };
}
