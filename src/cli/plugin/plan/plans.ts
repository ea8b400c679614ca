/** Works out the plan for one edited object. */
import { isDeepStrictEqual } from "node:util";
import { wantsAuth } from "../../../api/auth-policy.ts";
import { type Forecast, forecast } from "../../../controllers/cluster/index.ts";
import { isRunning, issuesJwtTokens } from "../../../resources/cluster/pod-status.ts";
import { clusters, type EtcdCluster, type EtcdUser, users } from "../../../resources/kinds.ts";
import { admissionsOf, clusterOfUser, userSpecOf } from "../../../resources/users/admission.ts";
import { keyOf, type Pod } from "../../../runtime/kube/objects.ts";
import { type Cluster, memberPods, readCluster, unlessForbidden } from "../shared/clusters.ts";
import { readMemberMetrics } from "../shared/member-metrics.ts";
import type { Session } from "../shared/session.ts";

export type Plan = Forecast & { cluster: string; user?: string; changed: string[] };

const nothing = { changed: [], inPlace: [], restarts: [], replacements: [], refusal: undefined, notes: [] };

const logouts = {
  jwt: "Any change to a user or role ends every JWT token, and so logs out all clients that use a password.",
  simple: "A member that restarts forgets its simple tokens, so its clients that use a password must log in again.",
};

async function largestDatabase(session: Session, cluster: Cluster, members: Pod[]): Promise<number | undefined> {
  const { spec } = cluster;
  if (!spec) return undefined;
  const running = members.filter(isRunning);
  const results = await Promise.allSettled(running.map((pod) => readMemberMetrics(session, { ...cluster, spec }, pod)));
  const sizes = results.flatMap((result) => (result.status === "fulfilled" ? (result.value.size ?? []) : []));
  return sizes.length > 0 ? Math.max(...sizes) : undefined;
}

function changedFields(before: unknown, after: unknown, path = "spec"): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const isMap = (value: unknown): value is Record<string, unknown> => value?.constructor === Object;
  if (!isMap(before) || !isMap(after)) return [path];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    changedFields(before[key], after[key], `${path}.${key}`),
  );
}

function logoutBy({ changed, restarts, replacements }: Plan, members: Pod[]): string[] {
  if (!members.some(issuesJwtTokens)) return restarts.length + replacements.length > 0 ? [logouts.simple] : [];
  const changesUsers = changed.some((field) => /^spec\.auth\.(users|roles|rootPassword|allowedNamespaces)/.test(field));
  return changesUsers ? [logouts.jwt] : [];
}

export async function planForCluster(session: Session, edited: EtcdCluster): Promise<Plan> {
  const stored = await session.client.get(clusters, edited.metadata);
  const cluster = stored && readCluster(stored);
  const none = { cluster: keyOf(edited.metadata), ...nothing };
  if (!cluster?.status.clusterID)
    return { ...none, notes: [`The cluster ${stored ? "has not formed yet" : "would be created"}.`] };
  const members = await memberPods(session, cluster);
  const dbSize = await largestDatabase(session, cluster, members);
  const hadAuth = wantsAuth(cluster.spec ?? {}) || Boolean(cluster.status.passwordLogin);
  const expected = await forecast(session.client, edited, { dbSize: dbSize ?? 0, hadAuth });
  const plan = { ...none, changed: changedFields(stored?.spec, edited.spec), ...expected };
  const unchecked =
    dbSize === undefined ? ["The database's size could not be read, so the volumes' sizes were not checked."] : [];
  return {
    ...plan,
    notes: [...plan.notes, ...(hadAuth && !plan.refusal ? logoutBy(plan, members) : []), ...unchecked],
  };
}

/** A cluster that is in the same manifest counts as it would be afterwards. */
export async function planForUser(session: Session, edited: EtcdUser, alongside: EtcdCluster[]): Promise<Plan> {
  const [spec, ref = edited.metadata] = [userSpecOf(edited), clusterOfUser(edited)];
  const stored = await session.client.get(users, edited.metadata);
  const changed = changedFields(stored?.spec, edited.spec);
  const plan = { cluster: keyOf(ref), user: keyOf(edited.metadata), ...nothing, changed };
  if (!spec.ok) return { ...plan, refusal: spec.problem };

  const object =
    alongside.find(({ metadata }) => keyOf(metadata) === plan.cluster) ??
    (await unlessForbidden(session.client.get(clusters, ref)));
  const cluster = object && readCluster(object);
  if (!cluster?.spec)
    return { ...plan, notes: [`EtcdCluster ${plan.cluster} could not be read, so nothing was checked.`] };
  const [admission] = admissionsOf({ ...cluster, spec: cluster.spec }, [edited]);
  if (admission?.refusal) return { ...plan, refusal: `${admission.refusal.reason}: ${admission.refusal.message}` };

  if (changed.every((field) => field === "spec.secretName")) return plan;
  const members = await unlessForbidden(memberPods(session, cluster));
  const endsLogin = stored && changed.includes("spec.login") ? ["The earlier login ends."] : [];
  return { ...plan, notes: [...endsLogin, ...(members?.some(issuesJwtTokens) ? [logouts.jwt] : [])] };
}
