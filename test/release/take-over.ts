// Runs today's cluster controller over a stored cluster, whose members give the answers that were recorded with it.
import { listObjects } from "../../src/controllers/cluster/observe/caches.ts";
import { reconcile } from "../../src/controllers/cluster/reconcile.ts";
import { ApiServer } from "../simulation/api-server.ts";

const changes = /^(add|promote|remove|moveLeader|setPeerURLs|\w+Downgrade|disarm|compact|defragment)$/;

/** The members cannot follow a change, so a change to etcd, like the end of a Pod, ends the run. */
export async function takeOver({ time, objects, etcd: answers }, edit = (cluster) => cluster) {
  const [now, cluster] = [Date.parse(time), edit(objects.etcdclusters[0])];
  const api = new ApiServer(() => now);
  for (const [plural, list] of Object.entries({ ...objects, etcdclusters: [cluster] })) {
    for (const each of list) api.put(plural, each);
  }
  const [steps, etcdChanges] = [[], []];
  const call = (method) => async (at) => {
    if (changes.test(method)) return void etcdChanges.push(method);
    const recorded = answers[at.address];
    if (!recorded) throw new Error(`nothing answers at ${at.address}`);
    return method === "hasQuorum" ? recorded.read !== "failed" : recorded[method];
  };
  const context = {
    etcd: new Proxy({}, { get: (_, method) => call(method) }),
    client: api.client((write) => write()),
    now: () => now,
    remember() {},
    announce: (_, step) => steps.push(step),
    transfers: { progress() {}, stopUnlessFor() {} },
    reportedStopped: () => false,
  };
  const current = () => api.get("etcdclusters", cluster.metadata.name);
  const isOver = () => etcdChanges.length > 0 || api.list("pods").some(({ metadata }) => metadata.deletionTimestamp);
  for (let pass = 0; pass < 12 && !isOver(); pass++) {
    await reconcile(context, await listObjects(context.client, current()));
  }
  return { api, steps, etcdChanges, status: current().status };
}
