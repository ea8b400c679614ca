/** Reads a rebuild's seed. It is in no cache, because it lacks the cluster's labels until the Opening phase. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { claims, pods, secrets } from "../../../framework/index.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import { keyName } from "../model/addresses.ts";
import type { Observation, Seed, SeedResponse } from "../model/observation.ts";
import { isRunning } from "../model/pod-status.ts";
import { endpointOf } from "./tls.ts";

async function ask(etcd: EtcdAdmin, endpoint: Endpoint): Promise<{ answer?: SeedResponse; error?: string }> {
  try {
    const status = await etcd.status(endpoint);
    const [members, alarms, quorate] = await Promise.all([
      etcd.members(endpoint),
      etcd.alarms(endpoint),
      etcd.hasQuorum(endpoint),
    ]);
    return { answer: { ...status, endpoint, members, alarms, quorate } };
  } catch (error) {
    return { error: String(error) };
  }
}

export async function readSeed(
  client: KubeClient,
  etcd: EtcdAdmin,
  observation: Observation,
): Promise<Seed | undefined> {
  const { namespace, tls } = observation;
  const { phase, seed: { name } = {} } = observation.stored.rebuild ?? {};
  if (!name) return undefined;
  const [pod, claim, key] = await Promise.all([
    client.get(pods, { namespace, name }),
    client.get(claims, { namespace, name }),
    client.get(secrets, { namespace, name: keyName(name) }),
  ]);
  const unverified = phase === "Seeding" && pod && isRunning(pod);
  return {
    pod,
    claim,
    key,
    ...(unverified && (await ask(etcd, endpointOf(observation, tls, pod, observation.login)))),
  };
}
