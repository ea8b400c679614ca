/** Builds the patches that rules ask for. */
import { timestamp } from "../../../../api/kind.ts";
import type { MaintenanceRecord } from "../../../../api/maintenance.ts";
import { type KubeObject, pods, type Resource } from "../../../../framework/index.ts";
import { servingCondition } from "../../../../resources/cluster/annotations.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import type { MemberPod, Observation } from "../../model/observation.ts";
import type { Edit, Subject } from "../../model/steps.ts";

interface Patch {
  metadata?: object;
  spec?: object;
  status?: object;
}

/** The UID keeps the patch from being applied to a newer object of the same name. */
export const mergeEdit = (resource: Resource, object: KubeObject, patch: Patch): Edit => ({
  resource,
  object,
  patch: { ...patch, metadata: { ...patch.metadata, uid: object.metadata.uid } },
});

export const annotate = (pod: MemberPod, annotations: Record<string, string | null>) =>
  mergeEdit(pods, pod.object, { metadata: { annotations } });

export function setServing({ object }: Pick<MemberPod, "object">, serving: boolean, now: number): Edit {
  const { conditions = [] } = object.status ?? {};
  const condition = { type: servingCondition, status: serving ? "True" : "False", lastTransitionTime: timestamp(now) };
  const patch = {
    metadata: { resourceVersion: object.metadata.resourceVersion },
    status: { conditions: [...conditions.filter(({ type }) => type !== servingCondition), condition] },
  };
  return { ...mergeEdit(pods, object, patch), subresource: "status" };
}

export const podSubject = ({ object }: MemberPod): Subject => ({ resource: pods, object });

type EphemeralContainer = NonNullable<NonNullable<Pod["spec"]>["ephemeralContainers"]>[number];

export function addEphemeralContainer(pod: Pod, container: EphemeralContainer): Edit {
  const ephemeralContainers = [...(pod.spec?.ephemeralContainers ?? []), container];
  const patch = { metadata: { resourceVersion: pod.metadata.resourceVersion }, spec: { ephemeralContainers } };
  return { ...mergeEdit(pods, pod, patch), subresource: "ephemeralcontainers" };
}

/** A change to the status that keeps the rest of `status.maintenance`. */
export const maintenanceChange = ({ stored }: Observation, change: MaintenanceRecord) => ({
  maintenance: { ...stored.maintenance, ...change },
});
