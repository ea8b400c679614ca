// A PersistentVolumeClaim as a store.
import { claimSpec } from "../support/namespace.ts";
import type { Objects } from "../support/objects.ts";

export async function backupVolume(namespace: Objects, name: string, storageClass?: string) {
  const spec = claimSpec("1Gi", storageClass);
  await namespace.apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name }, spec });
  return { storage: (file: string) => ({ storageType: "Volume", volume: { path: `${name}/${file}` } }) };
}
