/** Reads the API server's refusal of an object that exceeds a ResourceQuota. */
import { bytesOf } from "../../../api/units.ts";
import type { OverQuota } from "../model/steps.ts";

const amountsIn = (list: string) => new Map(list.split(",").map((pair) => pair.split("=") as [string, string]));

const isCount = (resource: string) => /(^|\/)(pods|persistentvolumeclaims)$/.test(resource);

/** Whether the object would be admitted once a member's Pod and PVC are gone. The refusal lists only what is exceeded. */
export function fitsAfterSwap(refusal: string, { sameResources }: OverQuota): boolean {
  const [, used, limited] = /exceeded quota: .*, used: (\S+), limited: (\S+)/.exec(refusal) ?? [];
  if (!used || !limited) return false;
  const limits = amountsIn(limited);
  return [...amountsIn(used)].every(
    ([resource, amount]) => (sameResources || isCount(resource)) && bytesOf(amount) <= bytesOf(limits.get(resource)),
  );
}
