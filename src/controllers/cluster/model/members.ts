/** Questions about members that both observing and deciding ask. */
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { bytesOf } from "../../../api/quantity.ts";
import { type Alarm, isDenial } from "../../../etcd/admin.ts";
import { markOf } from "./annotations.ts";
import type { MemberPod, Observed } from "./observation.ts";
import type { Member, Observation } from "./state.ts";

/** etcd answers up to a second before its kubelet reports that it runs, so a Pod is asked from when it may start. */
export const mayAnswer = ({ running, ending, gated, published, trouble }: MemberPod) =>
  !ending && (running || (published && !gated && !trouble));

export const anyoneServes = ({ members }: Observation) => members.some(({ pod }) => pod?.serving);

export const denierOf = ({ members, survey }: Observed) =>
  members.find(({ name }) => isDenial(survey.failures.get(name)));

/** The user that etcd takes the operator for. Of several common names it reads the last. */
export const operatorUser = ({ tls }: Observed) =>
  [tls.operator?.certificate.toLegacyObject().subject.CN ?? []].flat().at(-1);

/** Undefined while nobody with quorum tells. */
export const alarmsOf = ({ quorum }: Observed, type: Alarm["type"]) =>
  quorum?.answer?.alarms?.filter((alarm) => alarm.type === type);

export const isAlarmed = (observation: Observed, type: Alarm["type"]) => Boolean(alarmsOf(observation, type)?.length);

/** Undefined too where the value comes from a ConfigMap or a Secret. */
export function variableOf({ pod }: Member, variable: string): string | undefined {
  const etcd = pod?.object.spec?.containers.find(({ name }) => name === "etcd");
  return etcd?.env?.findLast(({ name }) => name === variable)?.value;
}

export const minWasteOf = ({ spec }: Observed) =>
  bytesOf(spec.maintenance?.defragmentation?.minWaste ?? maintenanceDefaults.minWaste);

export const isSealed = (pod: MemberPod) => pod.start === undefined || markOf(pod.object, "gate") === "resume";

export const quotaVariable = "ETCD_QUOTA_BACKEND_BYTES";
