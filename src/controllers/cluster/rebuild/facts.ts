/** What the planner needs to know about a rebuild, beyond the cluster's own observation. */
import type { Rebuild } from "../../../api/rebuild.ts";
import type { Alarm, EtcdAdmin, ListedMember, MemberStatus } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { type Claim, claims, type Pod, pods, type Secret, secrets } from "../../../framework/index.ts";
import type { Objects, Observation } from "../observation/observation.ts";
import { isMemberClaim, isPredecessor } from "../observation/ownership.ts";
import { isRunning } from "../observation/pod.ts";
import { endpointOf } from "../observation/tls.ts";
import type { World } from "../observe.ts";
import type { Courier, Transfer } from "./courier.ts";
import { keyName } from "./seed.ts";

export interface SeedAnswer extends MemberStatus {
  endpoint: Endpoint;
  members: ListedMember[];
  alarms: Alarm[];
  quorate: boolean;
}

export interface RebuildFacts {
  /** All of the cluster's claims, the retired ones too. */
  claims: Claim[];
  /** Members whose kubelets were seen to report them stopped before their Pods went. */
  reportedStopped: string[];
  /** The Pods of an earlier EtcdCluster of this name. */
  predecessorPods?: Pod[];
  operatorImage?: string; /** Read past the caches, which do not hold a seed until it is opened. */
  seed?: { pod?: Pod; claim?: Claim; key?: Secret; answer?: SeedAnswer; silence?: string };
  transfer?: Transfer;
}

export interface RebuildWorld extends World {
  courier: Courier;
  reportedStopped: (namespace: string, member: string) => boolean;
  operatorImage?: string;
}

async function ask(etcd: EtcdAdmin, endpoint: Endpoint): Promise<{ answer?: SeedAnswer; silence?: string }> {
  try {
    const status = await etcd.status(endpoint);
    const [members, alarms, quorate] = await Promise.all([
      etcd.members(endpoint),
      etcd.alarms(endpoint),
      etcd.hasQuorum(endpoint),
    ]);
    return { answer: { ...status, endpoint, members, alarms, quorate } };
  } catch (error) {
    return { silence: String(error) };
  }
}

async function readSeed({ client, etcd }: World, observation: Observation, rebuild: Rebuild, name: string) {
  const { namespace, tls } = observation;
  const [pod, claim, key] = await Promise.all([
    client.get(pods, { namespace, name }),
    client.get(claims, { namespace, name }),
    client.get(secrets, { namespace, name: keyName(name) }),
  ]);
  const unverified = rebuild.phase === "Seeding" && pod && isRunning(pod);
  return { pod, claim, key, ...(unverified && (await ask(etcd, endpointOf(observation, tls, pod)))) };
}

export async function observeRebuild(
  world: Omit<RebuildWorld, "courier"> & { courier: Pick<Courier, "progress"> },
  objects: Objects,
  observation: Observation,
): Promise<RebuildFacts> {
  const { cluster, namespace, members, stored } = observation;
  const { rebuild } = stored;
  const seed = rebuild?.seed?.name;
  return {
    claims: objects.claims.filter((claim) => isMemberClaim(cluster, claim)),
    reportedStopped: members.flatMap(({ name }) => (world.reportedStopped(namespace, name) ? name : [])),
    predecessorPods: objects.pods.filter((pod) => isPredecessor(cluster, pod)),
    operatorImage: world.operatorImage,
    transfer: world.courier.progress(cluster.metadata, rebuild?.phase === "Seeding" ? seed : undefined),
    seed: rebuild && seed ? await readSeed(world, observation, rebuild, seed) : undefined,
  };
}
