/** The annotation that says which release of the operator manages an object, and which cluster the object goes with. */
import * as z from "zod";
import { parseJson, qualified } from "../api/kind.ts";
import type { KubeObject, ObjectRef } from "../framework/index.ts";

export const managedByAnnotation = qualified("managed-by");

const managedBy = z.object({
  /** A copy of the object, as from Velero, has another UID, and so starts without a manager. */
  uid: z.string().optional(),
  /** The Lease of the release, as `namespace/name`. It is absent once that release has let the object go. */
  lease: z.string().optional(),
  /** The replica that has this cluster has the object. Only that replica changes it, after it has stopped its work. */
  cluster: z.string().optional(),
  /** When another release asked for the object. The manager answers by removing this. */
  askedAt: z.string().optional(),
});

export type ManagedBy = z.infer<typeof managedBy>;

export function managerOf({ metadata }: KubeObject): ManagedBy | undefined {
  const stored = parseJson(managedBy, metadata.annotations?.[managedByAnnotation]);
  return stored?.uid === metadata.uid ? stored : undefined;
}

/** Finds the cluster whose client Service or member an endpoint names. */
function clusterAt(endpoint: string, namespace: string): string | undefined {
  const domain = `\\.${namespace}(?:\\.svc(?:\\.[^:/]*)?)?`;
  const host = `(?:([a-z0-9-]+)-client(?:${domain})?|[a-z0-9-]+\\.([a-z0-9-]+)${domain})`;
  const [, byService, byMember] = new RegExp(`^(?:https?://)?${host}(?::\\d+)?/*$`).exec(endpoint.trim()) ?? [];
  return byService ?? byMember;
}

const source = z.object({
  etcdCluster: z
    .object({ name: z.string().max(253) })
    .optional()
    .catch(undefined),
  etcdEndpoints: z.array(z.string().max(1000)).optional().catch(undefined),
});

/** The name of the cluster that a backup or a restore is for, as far as its spec tells, even if that is invalid. */
export function clusterNamedIn(spec: unknown, { namespace = "" }: Pick<ObjectRef, "namespace">): string | undefined {
  const { etcdCluster, etcdEndpoints = [] } = source.safeParse(spec).data ?? {};
  return etcdCluster?.name || etcdEndpoints.map((url) => clusterAt(url, namespace)).find(Boolean);
}
