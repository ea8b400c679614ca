import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { walClaimName } from "../../../resources/cluster/ownership.ts";
import type { ClusterState, Member } from "../model/state.ts";
import { walVariable } from "./environment.ts";

/** The volumes that hold a member's data. */

export const dataMount = { name: "etcd-data", mountPath: "/var/etcd" };
export const dataDirectory = `${dataMount.mountPath}/data`;
const walMount = { name: "etcd-wal", mountPath: "/var/etcd-wal" };

/** The member's PVC says whether it has a second one, because the spec may have changed since it was created. */
export function storageOf({ spec }: ClusterState, { name, claim }: Pick<Member, "name" | "claim">) {
  const source = claim ? { persistentVolumeClaim: { claimName: name } } : { emptyDir: spec.pod?.emptyDir ?? {} };
  const data = { name: dataMount.name, ...source };
  if (!annotationOf(claim, "wal")) return { volumes: [data], mounts: [dataMount], env: [] };
  return {
    volumes: [data, { name: walMount.name, persistentVolumeClaim: { claimName: walClaimName(name) } }],
    mounts: [dataMount, walMount],
    // etcd creates this directory by renaming another, so it cannot be the mount point.
    env: [{ name: walVariable, value: `${walMount.mountPath}/wal` }],
  };
}
