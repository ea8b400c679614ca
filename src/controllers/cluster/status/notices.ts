/** The conditions that are present only while they hold. */
import type { Condition } from "../../../api/kind.ts";
import { explained, type Explanation, type Reason } from "../../../api/reasons.ts";
import { unknownPodFields } from "../../../api/unknown-fields.ts";
import { wouldLeak } from "../../../etcd/variables.ts";
import { minorOf } from "../../../etcd/versions.ts";
import { annotationKeys, annotationOf } from "../../../resources/cluster/annotations.ts";
import { ignoredVariables, unreadVariables } from "../manifests/environment.ts";
import { isImporting, releaseFor } from "../model/members.ts";
import type { ClusterState, Member } from "../model/state.ts";
import { namesOf } from "../model/steps.ts";
import { storageLeftAsItWas } from "../rules/assess/storage.ts";
import { passwordsInClear, undeclaredAuthentication } from "../rules/auth/auth.ts";
import { isRolling } from "../rules/common/progress.ts";
import { corruption, noSpace, volumeTooSmall } from "../rules/maintenance/problems.ts";
import { rotationUnderWay } from "../rules/tls/ca-rotation.ts";
import { tlsChangeUnderWay } from "../rules/tls/change.ts";
import { condition, isFormed } from "./condition.ts";
import { unconfinedUsers } from "./exposure.ts";

/** The release that the members are moving to, if any. */
export function versionUnderWay({ target, voters }: ClusterState): string | undefined {
  const isBehind = ({ pod, needs }: Member) =>
    pod && ((needs && annotationOf(pod.object, "version") !== target.version) || pod.restarting);
  return target.next ?? (!target.refusal && voters.some(isBehind) ? target.version : undefined);
}

function upgrading(state: ClusterState): Explanation | undefined {
  const version = versionUnderWay(state);
  if (!version) return undefined;
  const goesDown = state.voters.some((voter) => minorOf(voter) > minorOf({ version }));
  return { reason: "Cluster upgrading", message: `${goesDown ? "downgrading" : "upgrading"} to ${version}` };
}

function scaling(state: ClusterState): Explanation | undefined {
  const { spec, voters } = state;
  if (!isFormed(state) || voters.length === 0 || voters.length === spec.size || isRolling(state) || isImporting(state))
    return undefined;
  return {
    reason: voters.length < spec.size ? "Scaling up" : "Scaling down",
    message: `Current cluster size: ${voters.length}, desired cluster size: ${spec.size}`,
  };
}

function legacyPods({ members }: ClusterState): Explanation | undefined {
  const old = members.filter(({ pod }) => pod && !pod.start);
  const message = `${namesOf(old)} were created by the CoreOS operator, and are replaced at the next change; set the annotation ${annotationKeys.restart} to update them now`;
  return old.length > 0 ? { reason: "Adopted", message } : undefined;
}

/** The reason is that of the most serious group, and the message covers all of them. */
function ignoredEnvironment(state: ClusterState): Explanation | undefined {
  const { spec, target } = state;
  const groups: [Reason, string[], string][] = [
    [
      "SecretVariables",
      (spec.pod?.etcdEnv ?? []).map(({ name }) => name).filter(wouldLeak),
      "would do nothing but appear in etcd's log, and protect no data; use spec.auth for passwords",
    ],
    [
      "ReservedVariables",
      ignoredVariables(spec),
      "would conflict with the operator's own settings; remove them from spec.pod.etcdEnv",
    ],
    [
      "UnknownVariables",
      unreadVariables(state),
      `mean nothing to etcd 3.${releaseFor(target)}; correct or remove them in spec.pod.etcdEnv`,
    ],
  ];
  const present = groups.filter(([, names]) => names.length > 0);
  const message = present.map(([, names, problem]) => `${names.join(", ")} ${problem}`).join(". ");
  return present[0] && { reason: present[0][0], message };
}

function misspeltFields({ cluster }: ClusterState): Explanation | undefined {
  const paths = unknownPodFields(cluster.spec);
  return paths.length > 0 ? explained("MisspeltFields", `${paths.join(", ")} have no effect`) : undefined;
}

const v2Keys = ({ record }: ClusterState) =>
  record.v2Keys
    ? explained("NotBackedUp", "etcd's v2 store holds keys, which no backup, restore or recovery keeps")
    : undefined;

const explanations: Record<string, (state: ClusterState) => Explanation | undefined> = {
  Scaling: scaling,
  Upgrading: upgrading,
  AuthenticationOn: undeclaredAuthentication,
  AuthenticationUnencrypted: passwordsInClear,
  UsersNotConfined: unconfinedUsers,
  TokensPending: ({ keepsTokens }) =>
    keepsTokens
      ? explained("TokensNeedStop", "the members keep their kind of token while any of them runs")
      : undefined,
  RotatingCA: rotationUnderWay,
  ChangingTLS: tlsChangeUnderWay,
  StorageDiffers: storageLeftAsItWas,
  NoSpace: noSpace,
  VolumeTooSmall: volumeTooSmall,
  V2Keys: v2Keys,
  Corrupt: corruption,
  LegacyPods: legacyPods,
  EnvironmentIgnored: ignoredEnvironment,
  FieldsIgnored: misspeltFields,
  GatewayUnavailable: ({ tls }) => tls.gatewayProblem,
};

export const notices = (state: ClusterState): Condition[] =>
  Object.entries(explanations).flatMap(([type, explain]) => {
    const why = explain(state);
    return why ? condition(type, true, why) : [];
  });
