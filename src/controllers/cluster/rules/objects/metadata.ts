/** Keeps the labels, annotations and owners of Pods and PVCs up to date. None of this restarts a member. */
import { claims, type KubeObject, pods, type Resource } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf, formedValue } from "../../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import { setupAnnotation, setupOf } from "../../../../resources/cluster/tls/member-setup.ts";
import { clusters } from "../../../../resources/kinds.ts";
import { repositoryImage } from "../../manifests/images.ts";
import {
  appliedTo,
  identityAnnotations,
  ownerOf,
  resumeOnlyAnnotations,
  userMetadata,
  withoutUnset,
} from "../../manifests/metadata.ts";
import { wantedQuota } from "../../manifests/sizing.ts";
import { templateHash } from "../../manifests/template-hash.ts";
import type { MemberPod } from "../../model/observation.ts";
import { type ClusterState, type Member, refusedEdit } from "../../model/state.ts";
import { type Edit, namesOf, type Step } from "../../model/steps.ts";
import { peerSchemeOf, stateForMember } from "../../model/tls-setup.ts";
import { mergeEdit } from "../common/patches.ts";

type Changes = Record<string, string | null>;

interface Wanted {
  labels?: Changes;
  annotations?: Changes;
  owned?: boolean;
}

function editFor(state: ClusterState, resource: Resource, object: KubeObject, wanted: Wanted): Edit[] {
  const differences = (field: "labels" | "annotations") =>
    Object.entries(wanted[field] ?? {}).filter(([key, value]) => (object.metadata[field]?.[key] ?? null) !== value);
  const [labels, annotations] = [differences("labels"), differences("annotations")];
  const reown = wanted.owned !== undefined && wanted.owned !== Boolean(controllerOf(object));
  if (labels.length + annotations.length === 0 && !reown) return [];
  const others = object.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
  const metadata = {
    labels: Object.fromEntries(labels),
    annotations: Object.fromEntries(annotations),
    ...(reown && { ownerReferences: wanted.owned ? [...others, ownerOf(state)] : others }),
  };
  return [mergeEdit(resource, object, { metadata })];
}

const dropped = ({ object }: MemberPod, field: "labels" | "annotations"): Changes =>
  Object.fromEntries(appliedTo(object)[field].map((key) => [key, null]));

/** The CoreOS operator's Pods count as up to date when they are adopted, so that only a later change restarts them. */
function adoptionAnnotations(state: ClusterState, pod: MemberPod): Changes {
  const { spec, canBuildPods, target } = state;
  if (annotationOf(pod.object, "template") || !canBuildPods) return {};
  return {
    [annotationKeys.template]: templateHash(state, spec.pod?.persistentVolumeClaimSpec !== undefined),
    [annotationKeys.image]: repositoryImage(spec, annotationOf(pod.object, "version") ?? target.version),
  };
}

/** For a cluster that has dropped `spec.site`. */
const noSite = { [annotationKeys.site]: null };

function identityOf(state: ClusterState, member: Member): Wanted {
  const { pod, answer, listed } = member;
  // A member that has started has data, and must never again start without it.
  // etcd lists an initial member by name before it has ever run, so a name proves a start only for a member that
  // joined.
  const started = answer ?? (pod?.start === "join" && listed?.name);
  const becomesResumeOnly = pod?.start && !pod.gated && started && state.record.clusterID;
  return {
    owned: true,
    annotations: {
      ...noSite,
      ...identityAnnotations(state, member),
      ...(pod && adoptionAnnotations(state, pod)),
      ...(becomesResumeOnly && {
        ...resumeOnlyAnnotations(stateForMember(state, member), member.name),
        [annotationKeys.gate]: "resume",
      }),
    },
  };
}

/** The cached EtcdCluster may have been deleted, and the garbage collector would then delete whatever it is given. */
const changesOwner = ({ patch }: Edit) => "ownerReferences" in (patch as { metadata: object }).metadata;

const stepFor = (edits: Edit[], what: string): Step | undefined =>
  edits.length > 0
    ? {
        kind: "patch",
        edits,
        reason: "Preparing",
        routine: !edits.some(changesOwner),
        message: `${what} ${namesOf(edits.map(({ object }) => object.metadata))}`,
      }
    : undefined;

/** The PVCs that an earlier release left get this with their member's next Pod, or before its quota changes. */
function quotaToNote(state: ClusterState, member: Member): string | undefined {
  const isNoted = annotationOf(member.claim, "quota") ?? (member.needs || !member.pod?.serving);
  return isNoted && member.pod && !refusedEdit(state) ? wantedQuota(state)?.toString() : undefined;
}

/** Annotates the EtcdCluster, its Pods and its PVCs with their cluster and member IDs. */
export function annotateIdentity(state: ClusterState): Step | undefined {
  const { cluster, name, spec, record, members } = state;
  const formed = withoutUnset({ [annotationKeys.formed]: record.clusterID && formedValue(name, record.clusterID) });
  const retained = { [annotationKeys.retained]: spec.retainClaims ? "true" : null };
  const edits = members.flatMap((member) => {
    const { pod, claim, version } = member;
    const ofData = withoutUnset({
      [annotationKeys.version]: version,
      [annotationKeys.peerScheme]: peerSchemeOf(member),
      [annotationKeys.quota]: quotaToNote(state, member),
    });
    // The PVC says which TLS its member had, for the time when there is no Pod.
    const setup = state.tlsChange || annotationOf(pod?.object, "tls") ? setupOf(pod?.object) : undefined;
    const annotations = {
      ...noSite,
      ...identityAnnotations(state, member),
      ...ofData,
      ...(setup && setupAnnotation(setup)),
    };
    // A Pod that is about to join gets them with its `gate`, because the kubelet handles one change to a Pod a second.
    const isAboutToJoin = pod?.start === "join" && pod.gated;
    return [
      ...(pod && !pod.ending && !isAboutToJoin ? editFor(state, pods, pod.object, identityOf(state, member)) : []),
      ...(claim
        ? editFor(state, claims, claim, { annotations: { ...annotations, ...retained }, owned: !spec.retainClaims })
        : []),
    ];
  });
  const step = stepFor([...editFor(state, clusters, cluster, { annotations: formed }), ...edits], "annotate");
  return step && { ...step, bookkeeping: true };
}

/** This is a separate step, so that a user's label which the API server refuses does not hold up the operator's own. */
export function applyPodMetadata(state: ClusterState): Step | undefined {
  const edits = state.members.flatMap(({ name, pod }) => {
    if (!pod || pod.ending) return [];
    const { labels, annotations } = userMetadata(state, name);
    return editFor(state, pods, pod.object, {
      labels: { ...dropped(pod, "labels"), ...labels },
      annotations: { ...dropped(pod, "annotations"), ...annotations },
    });
  });
  return stepFor(edits, "apply spec.pod's labels and annotations to");
}
