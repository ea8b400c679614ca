/** Questions about members that both observing and deciding ask. */
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { bytesOf } from "../../../api/quantity.ts";
import { type Alarm, isDenial } from "../../../etcd/admin.ts";
import { annotationOf } from "./annotations.ts";
import type { MemberPod, Observation } from "./observation.ts";
import type { Member, ClusterState } from "./state.ts";

/** etcd answers up to a second before its kubelet reports that it runs, so a Pod is asked from when it may start. */
export const mayAnswer = ({ running, ending, gated, published, trouble }: MemberPod) =>
  !ending && (running || (published && !gated && !trouble));

export const anyoneServes = ({ members }: ClusterState) => members.some(({ pod }) => pod?.serving);

export const denierOf = ({ members, etcdReport }: Observation) =>
  members.find(({ name }) => isDenial(etcdReport.failures.get(name)));

/** The user that etcd takes the operator for. Of several common names it reads the last. */
export const operatorUser = ({ tls }: Observation) =>
  [tls.operator?.certificate.toLegacyObject().subject.CN ?? []].flat().at(-1);

/** Undefined while nobody with quorum tells. */
export const alarmsOf = ({ quorum }: Observation, type: Alarm["type"]) =>
  quorum?.answer?.alarms?.filter((alarm) => alarm.type === type);

export const isAlarmed = (observation: Observation, type: Alarm["type"]) =>
  Boolean(alarmsOf(observation, type)?.length);

/** Undefined too where the value comes from a ConfigMap or a Secret. */
export function variableOf({ pod }: Member, variable: string): string | undefined {
  const etcd = pod?.object.spec?.containers.find(({ name }) => name === "etcd");
  return etcd?.env?.findLast(({ name }) => name === variable)?.value;
}

export const minFragmentationOf = ({ spec }: Observation) =>
  bytesOf(spec.maintenance?.defragmentation?.minWaste ?? maintenanceDefaults.minWaste);

export const canOnlyResume = (pod: MemberPod) =>
  pod.start === undefined || annotationOf(pod.object, "gate") === "resume";

export const quotaVariable = "ETCD_QUOTA_BACKEND_BYTES";
