/** Detects a CoreOS operator that is still running. Two operators on one cluster would undo each other's steps. */
import * as z from "zod";
import { type Endpoints, endpoints, type KubeClient } from "../framework/index.ts";

const locks = ["etcd-operator", "etcd-backup-operator", "etcd-restore-operator"];
const holder = z.object({ holderIdentity: z.string(), renewTime: z.string(), leaseDurationSeconds: z.number() });

export const recheckOldOperatorAfter = 3000;

/** Says why nothing may be done in a namespace, or undefined if no old operator can reach it. */
export type OldOperatorCheck = (namespace: string) => Promise<string | undefined>;

function holderOf(lock: Endpoints | undefined) {
  try {
    return holder.parse(JSON.parse(lock?.metadata.annotations?.["control-plane.alpha.kubernetes.io/leader"] ?? ""));
  } catch {
    return undefined;
  }
}

/** The holder's clock may differ from ours, so a lock's renewTime is trusted only the first time that it is read. */
function lockWatcher(client: KubeClient) {
  const seen = new Map<string, { renewTime: string; heldUntil: number; at: number }>();
  return async (namespace: string, name: string) => {
    const key = `${namespace}/${name}`;
    const lock = holderOf(await client.get(endpoints, { namespace, name }));
    if (!lock) return void seen.delete(key);
    const { holderIdentity, renewTime, leaseDurationSeconds } = lock;
    const [now, before] = [Date.now(), seen.get(key)];
    // If renewTime has changed, the lock was renewed no earlier than our previous read.
    const renewedAt = Math.max(Math.min(Date.parse(renewTime) || 0, now), before?.at ?? 0);
    const heldUntil = before?.renewTime === renewTime ? before.heldUntil : renewedAt + leaseDurationSeconds * 1000;
    seen.set(key, { renewTime, heldUntil, at: now });
    return heldUntil > now
      ? `the CoreOS operator's Pod ${holderIdentity} still renews the lock ${key}; stop its Deployment`
      : undefined;
  };
}

/** The CoreOS operator keeps its locks in its own namespace. That is the object's, or ours if it ran cluster-wide. */
export function oldOperatorCheck(client: KubeClient, ownNamespace: string): OldOperatorCheck {
  const renewedLock = lockWatcher(client);
  const recent = new Map<string, Promise<string | undefined>>();
  function check(namespace: string) {
    let answer = recent.get(namespace);
    if (!answer) {
      answer = Promise.all(locks.map((name) => renewedLock(namespace, name))).then((all) => all.find(Boolean));
      recent.set(namespace, answer);
      setTimeout(() => recent.delete(namespace), recheckOldOperatorAfter).unref();
    }
    return answer;
  }
  return async (namespace) => (await check(ownNamespace)) ?? check(namespace);
}
