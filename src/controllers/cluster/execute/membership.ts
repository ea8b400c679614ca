/** Asks etcd to change its members, its leader or its version, and tells a transient refusal from a lasting one. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import { isDenial, transientCause } from "../../../etcd/errors.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { messageOf } from "../../../framework/index.ts";
import {
  type MembershipAction,
  type Result,
  retryRefusalAfter,
  soon,
  type Step,
  blocked,
  wait,
} from "../model/steps.ts";

type Change = Step & MembershipAction;

function refusalOf({ reason, message }: Change, error: unknown): Result {
  const text = messageOf(error);
  if (transientCause(error) === "notYet")
    return { outcome: "refused", wait: wait(reason, `etcd will shortly ${message}`, soon) };
  if (!isDenial(error) && !/not capable|no space|corrupt/.test(text)) return { outcome: "failed", error };
  return { outcome: "refused", wait: blocked("EtcdRefused", `etcd refused to ${message}: ${text}`, retryRefusalAfter) };
}

function request(etcd: EtcdAdmin, at: Endpoint, change: Change): Promise<void> {
  switch (change.kind) {
    case "addMember":
      return etcd.add(at, change.peerURL, change.role);
    case "removeMember":
      return etcd.remove(at, change.id);
    case "enableDowngrade":
      return etcd.enableDowngrade(at, change.minor);
    case "cancelDowngrade":
      return etcd.cancelDowngrade(at);
    default:
      return etcd[change.kind](at, change.id);
  }
}

/**
 * A member judges the cluster's health by its own connections. After a late timeout it can count a healthy peer as
 * inactive until either restarts, so an "unhealthy cluster" refusal is retried on the other members.
 */
export async function changeMembership(etcd: EtcdAdmin, change: Change): Promise<Result> {
  const asked = [...new Set([change.via, ...(change.others ?? [])])].flatMap(({ answer }) => answer ?? []);
  if (asked.length === 0) return { outcome: "outdated" };
  for (const answer of asked) {
    try {
      await request(etcd, answer.endpoint, change);
      return { outcome: "taken" };
    } catch (error) {
      if (transientCause(error) !== "unconnected") return refusalOf(change, error);
    }
  }
  const why = 'it wants 5 s of steady connections first; if this lasts, look for "inactive" in the members\' logs';
  return { outcome: "refused", wait: wait(change.reason, `waiting for etcd to ${change.message}; ${why}`, soon) };
}
