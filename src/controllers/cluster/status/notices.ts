/** The conditions that are present only while they hold. */
import { wantsAuth } from "../../../api/auth-policy.ts";
import type { Condition } from "../../../api/kind.ts";
import { explained, type Explanation, type Reason } from "../../../api/reasons.ts";
import { unknownPodFields } from "../../../api/unknown-fields.ts";
import { wouldLeak } from "../../../etcd/variables.ts";
import { supports } from "../../../etcd/versions.ts";
import { isPeerPortOpen, ports } from "../../../resources/cluster/addresses.ts";
import { annotationKeys } from "../../../resources/cluster/annotations.ts";
import { ignoredVariables, unreadVariables } from "../manifests/environment.ts";
import { releaseFor } from "../model/members.ts";
import { notice } from "../model/procedure.ts";
import { type ClusterState, refusalFor } from "../model/state.ts";
import { namesOf } from "../model/steps.ts";
import { passwordsInClear, undeclaredAuthentication } from "../rules/auth/auth.ts";
import { storageLeftAsItWas } from "../rules/edits/storage.ts";
import { lowMemory } from "../rules/health/memory.ts";
import { slowMembers } from "../rules/health/slow.ts";
import { corruption, noSpace, volumeTooSmall } from "../rules/maintenance/problems.ts";
import { colocation } from "../rules/members/spread.ts";
import { lowSpace } from "./low-space.ts";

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

function waiting({ procedures }: ClusterState): Explanation | undefined {
  const message = procedures.flatMap((each) => each.waiting ?? []).join("; ");
  return message ? { reason: "HeldBack", message } : undefined;
}

/** The operator closes the peer port of any other cluster by itself. */
export const openPeerPort = ({ spec, members }: ClusterState): Explanation | undefined =>
  isPeerPortOpen(spec) && members.some(({ pod }) => pod && !pod.start)
    ? explained("PeerPortOpen", `anyone who reaches port ${ports.peer} can read and write all keys`)
    : undefined;

function unconfinedUsers({ spec, voters, access }: ClusterState): Explanation | undefined {
  const declaresAny = wantsAuth(spec) && spec.auth?.users?.some(({ roles }) => !roles?.includes("root"));
  const isAffected = voters.some(({ version }) => version && !supports(version, "confinesWhenFull"));
  const inSwitchover = spec.site ? ", and any user can become root while a site hands over" : "";
  return isAffected && (declaresAny || (access?.enabled && access.hasConfinedUsers))
    ? explained(
        "ConfinementBypass",
        `on this etcd release, a user who fills the database can then delete any key${inSwitchover}`,
      )
    : undefined;
}

const explanations: Record<string, (state: ClusterState) => Explanation | undefined> = {
  Waiting: waiting,
  AuthenticationOn: undeclaredAuthentication,
  AuthenticationUnencrypted: passwordsInClear,
  UsersNotConfined: unconfinedUsers,
  TokensPending: (state) => refusalFor(state, "TokensNeedStop"),
  StorageDiffers: storageLeftAsItWas,
  NoSpace: noSpace,
  LowSpace: lowSpace,
  LowMemory: lowMemory,
  SlowMember: slowMembers,
  Colocated: colocation,
  VolumeTooSmall: volumeTooSmall,
  V2Keys: v2Keys,
  Corrupt: corruption,
  LegacyPods: legacyPods,
  EnvironmentIgnored: ignoredEnvironment,
  FieldsIgnored: misspeltFields,
  GatewayUnavailable: ({ tls }) => tls.gatewayProblem,
};

export const notices = (state: ClusterState): Condition[] =>
  Object.entries(explanations).flatMap(([type, explain]) => notice(type, explain(state)));
