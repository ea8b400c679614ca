import type { ClusterStatus } from "../../api/cluster-status.ts";
import type { EtcdAdmin } from "../../etcd/admin.ts";
import type { KubeClient } from "../../framework/kube/client.ts";
import type { KubeObject } from "../../framework/kube/objects.ts";
import type { Resource } from "../../framework/kube/resources.ts";
import type { Chores } from "./maintenance/chores.ts";
import type { Courier } from "./rebuild/courier.ts";

/** What a step is executed with. */
export interface Hands {
  client: KubeClient;
  etcd: EtcdAdmin;
  now: () => number;
  namespace: string;
  courier: Courier;
  chores?: Chores;
  /** Merges a change into the stored status. */
  record: (change: ClusterStatus) => Promise<unknown>;
  /** Shows the cache a write's result, so that the next pass does not repeat it. */
  remember: (resource: Resource, object: KubeObject) => void;
}
