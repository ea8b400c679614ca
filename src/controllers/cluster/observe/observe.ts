/** Reads what Kubernetes, etcd and this process's background jobs say about one cluster. It changes nothing. */
import { randomUUID } from "node:crypto";
import { readClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import type { ImageDefaults } from "../../../api/pod-policy.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { ObjectRef } from "../../../runtime/kube/objects.ts";
import { hasClientTls } from "../model/addresses.ts";
import type { Progress, Transfer } from "../model/jobs.ts";
import { mayAnswer } from "../model/members.ts";
import type { Objects, Observed } from "../model/observation.ts";
import { type AuthCache, readAuthState } from "./auth.ts";
import { scrapeSizes } from "./database-size.ts";
import { surveyMembers } from "./etcd.ts";
import { identityOf, interpret, ownOf } from "./members.ts";
import { readFence } from "./network-policy.ts";
import { readSeed } from "./seed.ts";
import { endpointOf, readTls } from "./tls.ts";
import { hasV2Keys } from "./v2-keys.ts";

export interface World {
  client: KubeClient;
  etcd: EtcdAdmin;
  now: () => number;
  random?: () => string;
  images?: ImageDefaults;
  operatorImage?: string;
  /** The rest is what this process remembers. An operator that has just started has none of it. */
  authCache?: AuthCache;
  chores?: { progress(cluster: ObjectRef): Progress };
  courier?: { progress(cluster: ObjectRef, seed: string | undefined): Transfer | undefined };
  reportedStopped?: (namespace: string, member: string) => boolean;
}

export async function observe(world: World, objects: Objects, spec: ClusterSpec): Promise<Observed> {
  const { client, etcd, images, operatorImage, random = randomUUID } = world;
  const { cluster } = objects;
  const now = world.now();
  const named = { name: cluster.metadata.name, namespace: cluster.metadata.namespace ?? "", spec };
  const stored = readClusterStatus(cluster.status);
  const tls = await readTls(client, named, now);
  // Read before the members are asked, so that their responses are newer than the end of any job.
  const progress = world.chores?.progress(cluster.metadata);
  const transfer = world.courier?.progress(cluster.metadata, stored.rebuild?.seed?.name);

  const own = ownOf(objects, now);
  const { clusterID } = identityOf({ cluster, stored }, own);
  const reachable = hasClientTls(spec) && !tls.operator ? [] : own.pods.filter(mayAnswer);
  const survey = await surveyMembers(etcd, reachable, (pod) => endpointOf(named, tls, pod.object), clusterID);
  const settings = { images, operatorImage, entropy: random(), secretEntropy: random() };
  const observed = interpret({ ...objects, ...named, ...settings, stored, tls, survey, now });

  const [v2Keys, scraped, access, fence, seed] = await Promise.all([
    hasV2Keys(etcd, observed),
    scrapeSizes(etcd, observed),
    readAuthState(client, observed, world.authCache),
    readFence(client, observed),
    readSeed(client, etcd, observed),
  ]);
  const reportedStopped = observed.members.flatMap(({ name }) =>
    world.reportedStopped?.(named.namespace, name) ? name : [],
  );
  const [record, maintenance] = [
    { ...observed.record, v2Keys },
    { ...progress, scraped },
  ];
  return { ...observed, record, maintenance, access, fence, seed, transfer, reportedStopped };
}
