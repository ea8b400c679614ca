/** Keeps labels, annotations and owners true, in place. None of this restarts a member. */
import { z } from "zod";
import { claims, type KubeObject, pods, type Resource } from "../../../framework/index.ts";
import { clusters } from "../../kinds.ts";
import { identityMarks, ownerOf, sealMarks, userMetadata, withoutUnset } from "../manifests/metadata.ts";
import { templateHash } from "../manifests/template.ts";
import { markOf, marks } from "../marks.ts";
import { formedMark } from "../observation/identity.ts";
import type { Member, Observation } from "../observation/observation.ts";
import { controllerOf } from "../observation/ownership.ts";
import type { MemberPod } from "../observation/pod.ts";
import { peerSchemeOf } from "../observation/scheme.ts";
import { repositoryImage } from "../observation/target.ts";
import { type Edit, namesOf, type Step } from "../steps.ts";
import { mergeEdit } from "./edits.ts";

type Changes = Record<string, string | null>;

interface Wanted {
  labels?: Changes;
  annotations?: Changes;
  owned?: boolean;
}

function editFor(observation: Observation, resource: Resource, object: KubeObject, wanted: Wanted): Edit[] {
  const differences = (field: "labels" | "annotations") =>
    Object.entries(wanted[field] ?? {}).filter(([key, value]) => (object.metadata[field]?.[key] ?? null) !== value);
  const [labels, annotations] = [differences("labels"), differences("annotations")];
  const reown = wanted.owned !== undefined && wanted.owned !== Boolean(controllerOf(object));
  if (labels.length + annotations.length === 0 && !reown) return [];
  const others = object.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
  const metadata = {
    labels: Object.fromEntries(labels),
    annotations: Object.fromEntries(annotations),
    ...(reown && { ownerReferences: wanted.owned ? [...others, ownerOf(observation)] : others }),
  };
  return [mergeEdit(resource, object, { metadata })];
}

const appliedKeys = z.object({ labels: z.array(z.string()), annotations: z.array(z.string()) });

function dropped(pod: MemberPod, field: "labels" | "annotations"): Changes {
  try {
    const keys = appliedKeys.parse(JSON.parse(markOf(pod.object, "applied") ?? ""))[field];
    return Object.fromEntries(keys.map((key) => [key, null]));
  } catch {
    return {};
  }
}

/** The CoreOS operator's Pods count as up to date when they are adopted, so that only a later change restarts them. */
function adoptionMarks(observation: Observation, pod: MemberPod): Changes {
  const { spec, blockers, target } = observation;
  if (markOf(pod.object, "template") || blockers.newPods) return {};
  return {
    [marks.template]: templateHash(observation, spec.pod?.persistentVolumeClaimSpec !== undefined),
    [marks.image]: repositoryImage(spec, markOf(pod.object, "version") ?? target.version),
  };
}

export const isSealed = (pod: MemberPod) => pod.start === undefined || markOf(pod.object, "gate") === "resume";

function identityOf(observation: Observation, member: Member): Wanted {
  const { pod, answer, listed } = member;
  // A member that has started has data, and must never again start without it.
  // etcd lists a first member by name before it has ever run, so that proves a start only of a joiner.
  const started = answer ?? (pod?.start === "join" && listed?.name);
  const seal = pod?.start && !pod.gated && started && observation.record.clusterID;
  return {
    owned: true,
    annotations: {
      ...identityMarks(observation, member),
      ...(pod && adoptionMarks(observation, pod)),
      ...(seal && { ...sealMarks(observation, member.name), [marks.gate]: "resume" }),
    },
  };
}

const stepFor = (edits: Edit[], what: string): Step | undefined =>
  edits.length > 0
    ? {
        kind: "patch",
        edits,
        reason: "Preparing",
        routine: true,
        message: `${what} ${namesOf(edits.map(({ object }) => object.metadata))}`,
      }
    : undefined;

/** Writes on the cluster, its Pods and its claims who they are. */
export function stampIdentity(observation: Observation): Step | undefined {
  const { cluster, name, spec, record, members } = observation;
  const formed = withoutUnset({ [marks.formed]: record.clusterID && formedMark(name, record.clusterID) });
  const edits = members.flatMap((member) => {
    const { pod, claim, version } = member;
    const ofData = withoutUnset({ [marks.version]: version, [marks.peerScheme]: peerSchemeOf(member) });
    const annotations = { ...identityMarks(observation, member), ...ofData };
    return [
      ...(pod && !pod.ending ? editFor(observation, pods, pod.object, identityOf(observation, member)) : []),
      ...(claim ? editFor(observation, claims, claim, { annotations, owned: !spec.retainClaims }) : []),
    ];
  });
  return stepFor([...editFor(observation, clusters, cluster, { annotations: formed }), ...edits], "annotate");
}

/** Apart from the operator's own marks, so that a label which the API server refuses holds up nothing else. */
export function applyPodMetadata(observation: Observation): Step | undefined {
  const edits = observation.members.flatMap(({ name, pod }) => {
    if (!pod || pod.ending) return [];
    const { labels, annotations } = userMetadata(observation, name);
    return editFor(observation, pods, pod.object, {
      labels: { ...dropped(pod, "labels"), ...labels },
      annotations: { ...dropped(pod, "annotations"), ...annotations },
    });
  });
  return stepFor(edits, "apply spec.pod's labels and annotations to");
}
