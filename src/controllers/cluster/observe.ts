/** Gathers what Kubernetes and etcd say about one cluster. All of an observation's I/O is here. */
import { randomUUID } from "node:crypto";
import { readClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import type { EtcdAdmin } from "../../etcd/admin.ts";
import type { KubeClient } from "../../framework/index.ts";
import { withAccess } from "./access/observe.ts";
import { hasClientTls } from "./addresses.ts";
import type { Chores } from "./maintenance/chores.ts";
import { withMaintenance } from "./maintenance/facts.ts";
import type { ImageDefaults } from "./manifests/images.ts";
import { identityOf, interpret, ownOf } from "./observation/interpret.ts";
import type { Objects, Observation } from "./observation/observation.ts";
import { mayAnswer } from "./observation/pod.ts";
import { withSchemeChecked } from "./observation/scheme.ts";
import { surveyMembers } from "./observation/survey.ts";
import { endpointOf, readTls } from "./observation/tls.ts";
import { withV2Keys } from "./observation/v2-keys.ts";

/** Everything outside the process that a reconcile touches. */
export interface World {
  client: KubeClient;
  etcd: EtcdAdmin;
  now: () => number;
  entropy?: () => string;
  images?: ImageDefaults;
  chores?: Chores;
}

export async function observe(world: World, objects: Objects, spec: ClusterSpec): Promise<Observation> {
  const { cluster } = objects;
  const now = world.now();
  const named = {
    name: cluster.metadata.name,
    namespace: cluster.metadata.namespace ?? "",
    spec,
    images: world.images,
  };
  const stored = readClusterStatus(cluster.status);
  const tls = await readTls(world.client, named, now);

  // Read before the survey, so that the members' answers are newer than the end of any chore.
  const progress = world.chores?.progress(cluster.metadata);
  const own = ownOf(objects, now);
  const { clusterID } = identityOf({ cluster, stored }, own);
  const reachable = hasClientTls(spec) && !tls.operator ? [] : own.pods.filter(mayAnswer);
  const survey = await surveyMembers(world.etcd, reachable, (pod) => endpointOf(named, tls, pod.object), clusterID);
  const entropy = (world.entropy ?? randomUUID)();
  const observation = await withV2Keys(
    world.etcd,
    interpret({ ...objects, ...named, stored, tls, survey, now, entropy }),
  );
  return withAccess(world.client, await withMaintenance(world.etcd, progress, withSchemeChecked(observation)));
}
