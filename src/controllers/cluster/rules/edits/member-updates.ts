/** Works out what it takes to bring each member in line with the spec. */
import { supports } from "../../../../etcd/versions.ts";
import { hasClientTls, isPeerPortOpen } from "../../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { hidesItsTls } from "../../../../resources/cluster/tls/member-setup.ts";
import { hasReleaseVariables } from "../../manifests/environment.ts";
import { templateHash } from "../../manifests/template-hash.ts";
import { hasLostWalClaim } from "../../model/members.ts";
import type { MemberPod, Observation, ObservedMember } from "../../model/observation.ts";
import type { Assessed, Member } from "../../model/state.ts";
import { hasOtherPeerScheme, withSecondaryTls } from "../../model/tls-setup.ts";
import { isDrained } from "../objects/sentinels.ts";
import { lacksRaisedDefault } from "./quota.ts";
import { awaitsRemount, needsNewClaims } from "./storage.ts";
import { hasPresentDefaults, runsTarget } from "./version.ts";

function whyLeaving(observation: Observation, member: ObservedMember, pod: MemberPod): string | undefined {
  const { claim, claimed } = member;
  if (annotationOf(pod.object, "replace") !== undefined) return `its Pod has the annotation ${annotationKeys.replace}`;
  if (pod.usesClaim && claimed && !claim) return "its PVC is being deleted";
  if (hasLostWalClaim(member)) return "the PVC of its WAL is being deleted";
  if (observation.stored.maintenance?.move?.member === member.name) return "it is too close to the other members";
  return isDrained(observation, pod) ? `node ${pod.node} is being drained and it has no PVC` : undefined;
}

export const hasAllSecrets = ({ tls, secondaryTls }: Assessed) => tls.complete && secondaryTls?.tls.complete !== false;

function updateFor(observation: Assessed, member: ObservedMember, pod: MemberPod): Member["needs"] {
  const template = annotationOf(pod.object, "template");
  if (!template || !hasAllSecrets(observation)) return undefined;
  const changesPeerURL = observation.secondaryTls && hasOtherPeerScheme(observation, member);
  const needsNewMember = changesPeerURL || needsNewClaims(observation, member);

  if (!needsNewMember) {
    const needsNewPod = awaitsRemount(observation, member) || lacksRaisedDefault(observation, member);
    return podUpdateFor(observation, pod, needsNewPod ? undefined : template);
  }
  // A member that cannot run is first given a Pod that can, because adding its successor needs quorum.
  const isStuck = pod.trouble && !member.healthy && !observation.quorum;
  const withOwnPeerScheme = changesPeerURL ? withSecondaryTls(observation) : observation;
  const update = podUpdateFor(withOwnPeerScheme, pod, template);
  // Without learners, a member that was just added must start before there is quorum to replace it.
  if (member.listed?.name === "" && !observation.quorum) return update;
  return (isStuck && update) || "replace";
}

/** Without a `template`, the Pod is outdated whatever it was built from. */
function podUpdateFor(observation: Assessed, pod: MemberPod, template: string | undefined): Member["needs"] {
  const { target } = observation;
  // No member can be replaced without quorum, so one that keeps quorum from coming stays on its PVC until then.
  const keepsClaim = pod.usesClaim && Boolean(observation.record.founding ?? (pod.trouble && !observation.quorum));
  const wantsClaim = observation.spec.pod?.persistentVolumeClaimSpec !== undefined || keepsClaim;
  // Closing the peer port is a change of TLS, which must know what each member runs with.
  const holdsPeerPortOpen = isPeerPortOpen(observation.spec) && pod.start && hidesItsTls(pod.object);
  if (template === templateHash(observation, wantsClaim) && !holdsPeerPortOpen) {
    const probeFits = !hasClientTls(observation.spec) || supports(target.version, "metricsPort");
    const fits = probeFits && hasReleaseVariables(observation, pod.object);
    const takesNewImage = pod.start && fits && hasPresentDefaults(observation, pod);
    // No member can join during a downgrade, so every Pod must be able to take the next image in place beforehand.
    if (runsTarget(observation, target, pod)) {
      if (takesNewImage || !target.next) return undefined;
    } else if (takesNewImage) return "restart";
  }
  if (pod.usesClaim && wantsClaim) return "recreate";
  // Adding a successor needs quorum, which may first need this member to run again on a working image.
  const onBadImage = pod.trouble?.reason === "ImagePullFailed" || pod.crashesAtStart;
  return pod.start && onBadImage && annotationOf(pod.object, "image") !== target.image ? "restart" : "replace";
}

export function assessMember(observation: Assessed, member: ObservedMember): Member {
  const { pod } = member;
  if (!pod) return member;
  const leaving = whyLeaving(observation, member, pod);
  return {
    ...member,
    leaving,
    needs: leaving ? "replace" : updateFor(observation, member, pod),
    drained: isDrained(observation, pod),
  };
}
