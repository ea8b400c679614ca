/** Starts the Pod that serves a PersistentVolumeClaim as a store. It exits when it has been idle for a while. */
import { claims, type KubeClient, messageOf, type ObjectRef } from "../../framework/index.ts";
import { StorageError } from "../../stores/error.ts";
import { type Helper, type HelperSettings, helperName, runningHelper } from "./operator-command.ts";

export const volumeMountPath = "/var/backups";

export const volumeServers =
  (settings: HelperSettings) => async (client: KubeClient, ref: ObjectRef, signal: AbortSignal) => {
    const subject = `PVC "${ref.name}"`;
    const claim = await client.get(claims, ref);
    // These are not permanent, because objects that are applied together can be created in any order.
    if (!claim || claim.metadata.deletionTimestamp) {
      const problem = claim ? "is being deleted" : `does not exist in namespace ${ref.namespace}`;
      throw new StorageError(
        "StoreUnreachable",
        `${subject} ${problem}; create it, or correct the first part of the path`,
      );
    }
    if (claim.metadata.labels?.["etcd_cluster"]) {
      throw new StorageError(
        "InvalidSpec",
        `${subject} holds the data of an etcd member; give backups a PVC of their own`,
      );
    }
    const helper: Helper = {
      ...settings,
      role: "volume-server",
      owner: claim,
      resource: claims,
      args: ["serve-volume", volumeMountPath, ref.name],
      volumes: { [volumeMountPath]: { persistentVolumeClaim: { claimName: ref.name } } },
      listens: true,
    };
    const { name: pod, host } = await runningHelper(client, helper, signal).catch((error: unknown) => {
      throw new StorageError("StoreUnreachable", `cannot mount ${subject}: ${messageOf(error)}`);
    });
    return { pod, host, secret: helperName(helper) };
  };
