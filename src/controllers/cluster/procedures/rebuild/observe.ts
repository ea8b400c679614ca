/** Reads a rebuild's seeds, which lack the cluster's labels until the Opening phase, and the backups that it may use. */
import { seedNamesOf } from "../../../../api/rebuild.ts";
import type { EtcdAdmin } from "../../../../etcd/admin.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import { claims, pods, secrets } from "../../../../framework/index.ts";
import { keyName } from "../../../../resources/cluster/addresses.ts";
import { seedLabel } from "../../../../resources/cluster/annotations.ts";
import { belongsTo } from "../../../../resources/cluster/ownership.ts";
import { isRestored, isRunning } from "../../../../resources/cluster/pod-status.ts";
import { endpointOf } from "../../../../resources/cluster/tls/read-secrets.ts";
import type { KubeClient } from "../../../../runtime/kube/client.ts";
import type { KnownBackup, Observation, Seed, SeedResponse } from "../../model/observation.ts";
import type { ProcedureContext } from "../../model/procedure.ts";
import { listBackups } from "../../observe/backups.ts";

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

/** A cluster without members is about to start empty, so it does not rely on the cache. */
async function namesOfStraySeeds(client: KubeClient, observation: Observation): Promise<string[]> {
  const { cluster, name, namespace, stored, members, seedPods = [] } = observation;
  if (stored.rebuild) return [];
  const labelSelector = `${seedLabel}=${name}`;
  const found = members.length === 0 ? await client.list(pods, { namespace, labelSelector }) : seedPods;
  return found.flatMap((pod) => (belongsTo(cluster, pod) && !pod.metadata.deletionTimestamp ? pod.metadata.name : []));
}

async function readSeeds(
  client: KubeClient,
  etcd: EtcdAdmin,
  observation: Observation,
): Promise<Pick<Observation, "seeds" | "discardedSeeds" | "straySeeds">> {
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

  const [seeds, discardedSeeds, straySeeds] = await Promise.all([
    Promise.all(seedNamesOf({ seed }).map((name) => read(name, name === seed?.name).then(withAnswer))),
    Promise.all(discardedNames.map((name) => read(name, true))),
    namesOfStraySeeds(client, observation).then((names) => Promise.all(names.map((name) => read(name, true)))),
  ]);
  return { seeds, discardedSeeds, straySeeds };
}

/** Finds the EtcdBackups that may hold the cluster's data, for a recovery to compare with the surviving members. */
export async function readBackups(client: KubeClient, observation: Observation): Promise<KnownBackup[]> {
  const { spec, record, quorum, stored } = observation;
  const isRestoring = stored.rebuild && stored.rebuild.cause !== "LostQuorum";
  if (quorum || isRestoring || !(record.clusterID ?? record.adopted) || spec.hibernated) return [];
  return listBackups(client, observation);
}

export async function observeRebuild({ client, etcd }: ProcedureContext, observation: Observation) {
  const [seeds, backups] = await Promise.all([readSeeds(client, etcd, observation), readBackups(client, observation)]);
  return { ...seeds, backups };
}
