/** Reads a rebuild's seeds. They lack the cluster's labels until the Opening phase. */
import { seedNamesOf } from "../../../api/rebuild.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { claims, pods, secrets } from "../../../framework/index.ts";
import { keyName } from "../../../resources/cluster/addresses.ts";
import { isRestored, isRunning } from "../../../resources/cluster/pod-status.ts";
import { endpointOf } from "../../../resources/cluster/tls/read-secrets.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { Observation, Seed, SeedResponse } from "../model/observation.ts";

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

export async function readSeeds(
  client: KubeClient,
  etcd: EtcdAdmin,
  observation: Observation,
): Promise<Pick<Observation, "seeds" | "discardedSeeds">> {
  const { namespace, tls, login } = observation;
  const { phase, seed, discardedSeeds: discardedNames = [] } = observation.stored.rebuild ?? {};

  async function read(name: string, mayHaveKey: boolean): Promise<Seed> {
    const [pod, claim, key] = await Promise.all([
      client.get(pods, { namespace, name }),
      client.get(claims, { namespace, name }),
      mayHaveKey ? client.get(secrets, { namespace, name: keyName(name) }) : undefined,
    ]);
    return { name, pod, claim, key };
  }

  async function withAnswer(found: Seed): Promise<Seed> {
    const { pod } = found;
    const isAsked = pod && isRestored(pod) && (phase === "Seeding" || (phase === "Stopping" && !isRunning(pod)));
    return isAsked ? { ...found, ...(await ask(etcd, endpointOf(observation, tls, pod, login))) } : found;
  }

  const [seeds, discardedSeeds] = await Promise.all([
    Promise.all(seedNamesOf({ seed }).map((name) => read(name, name === seed?.name).then(withAnswer))),
    Promise.all(discardedNames.map((name) => read(name, true))),
  ]);
  return { seeds, discardedSeeds };
}
