/** Reads a rebuild's seed. It has none of the cluster's labels until it is opened, so no cache holds it. */
import type { Alarm, EtcdAdmin, ListedMember, MemberStatus } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { type Claim, claims, type Pod, pods, type Secret, secrets } from "../../../framework/index.ts";
import type { KubeClient } from "../../../framework/kube/client.ts";
import type { Observed } from "../observation/observation.ts";
import { isRunning } from "../observation/pod.ts";
import { endpointOf } from "../observation/tls.ts";
import { keyName } from "./seed.ts";

export interface SeedAnswer extends MemberStatus {
  endpoint: Endpoint;
  members: ListedMember[];
  alarms: Alarm[];
  quorate: boolean;
}

export interface Seed {
  pod?: Pod;
  claim?: Claim;
  key?: Secret;
  answer?: SeedAnswer;
  /** Why it did not answer. */
  silence?: string;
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

export async function readSeed(client: KubeClient, etcd: EtcdAdmin, observation: Observed): Promise<Seed | undefined> {
  const { namespace, tls } = observation;
  const { phase, seed: { name } = {} } = observation.stored.rebuild ?? {};
  if (!name) return undefined;
  const [pod, claim, key] = await Promise.all([
    client.get(pods, { namespace, name }),
    client.get(claims, { namespace, name }),
    client.get(secrets, { namespace, name: keyName(name) }),
  ]);
  const unverified = phase === "Seeding" && pod && isRunning(pod);
  return { pod, claim, key, ...(unverified && (await ask(etcd, endpointOf(observation, tls, pod)))) };
}
