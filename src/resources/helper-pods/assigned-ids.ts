/** OpenShift assigns each namespace a range of user and group IDs, and refuses Pods that ask for any others. */
import { isForbidden, type KubeClient, type KubeObject, namespaces } from "../../framework/index.ts";

export interface AssignedIDs {
  user: number;
  group: number;
}

export type ReadAssignedIDs = (namespace: string) => Promise<AssignedIDs | undefined>;

/** A range is written as `1000620000/10000` or `1000620000-1000629999`. The first ID is the one that OpenShift gives. */
export function assignedIDsOf(namespace: KubeObject | undefined): AssignedIDs | undefined {
  const firstOf = (key: string) =>
    Number.parseInt(namespace?.metadata.annotations?.[`openshift.io/sa.scc.${key}`] ?? "");
  const user = firstOf("uid-range");
  return user > 0 ? { user, group: firstOf("supplemental-groups") || user } : undefined;
}

const rereadAfter = 10_000;

/** Reads each namespace at most every 10 s. An operator whose role is too old to read it acts as if it had no range. */
export function assignedIDReader(client: KubeClient): ReadAssignedIDs {
  const recent = new Map<string, AssignedIDs | undefined>();
  let since = 0;
  return async (name) => {
    if (Date.now() - since > rereadAfter) {
      recent.clear();
      since = Date.now();
    }
    if (recent.has(name)) return recent.get(name);
    const ids = assignedIDsOf(
      await client
        .get(namespaces, { name })
        .catch((error: unknown) => (isForbidden(error) ? undefined : Promise.reject(error))),
    );
    recent.set(name, ids);
    return ids;
  };
}
