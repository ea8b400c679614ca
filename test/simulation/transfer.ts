// A model of the job that sends a snapshot to a rebuild's seeds.
import assert from "node:assert/strict";
import { authorize } from "./etcd-auth.ts";
import { snapshotOf } from "./etcd-keys.ts";
import { minorOf } from "./etcd-versions.ts";
import { commonNameAt } from "./tls.ts";

/** The disk behind a survivor, which is a running etcd or a Pod that serves its database file. */
function diskOf({ api, etcd, nodes, now }, { endpoint, host }) {
  if (endpoint) {
    const process = etcd.at(endpoint);
    // A login would get its token from the same member, and the operator's last call has shown that it works.
    if (!endpoint.login) authorize(process, { commonName: commonNameAt(process, endpoint) }, "root", now);
    return process.disk;
  }
  const pod = api.list("pods").find(({ status }) => status?.podIP === host);
  if (nodes.states[pod?.spec.nodeName] !== "up") throw new Error(`${host} does not answer`);
  return nodes.diskOf(pod);
}

function mostAdvanced(simulation, survivors) {
  const disks = survivors.map((survivor) => diskOf(simulation, survivor));
  const [best] = disks
    .flatMap((disk) => (disk?.data && !disk.corrupt ? disk.data : []))
    .sort((a, b) => b.applied - a.applied);
  return best && snapshotOf(best);
}

/** The seed must have restored this very snapshot. */
function sendRest({ bucket }, sandbox, from, { replay, leases }) {
  const [base, whole] = [bucket.read(from), bucket.read(from, replay.to.revision)];
  if (!whole || whole.revision < replay.to.revision || !bucket.store.objects.has(leases))
    return { problem: "the backup is gone", permanent: true };
  if (!sandbox.snapshot) return {};
  assert.deepEqual(sandbox.snapshot.writes, base.writes, "writes: a seed catches up from another snapshot");
  sandbox.caughtUp ??= { ...sandbox.snapshot, writes: whole.writes, revision: whole.revision };
  return { state: "done", isCatchUp: true };
}

/** Sends the snapshot at once, and returns the job's progress. */
export function transfer(simulation, { seed, to, from, replay, catchUp }) {
  const { nodes, bucket, clients, now } = simulation;
  const failed = { seed, state: "failed", faults: 0, endedAt: now };
  const sandboxes = to.map(({ host }) => [...nodes.sandboxes.values()].find(({ ip }) => ip === host));
  if (sandboxes.some((sandbox) => nodes.states[sandbox?.node] !== "up")) return failed;

  if (catchUp) return { ...failed, ...sendRest(simulation, sandboxes[0], from, catchUp) };

  const isStored = !Array.isArray(from);
  let snapshot;
  try {
    snapshot = isStored ? bucket.read(from, replay?.to.revision) : mostAdvanced(simulation, from);
  } catch (error) {
    return { ...failed, faults: 1, problem: error.message };
  }
  if (!snapshot || snapshot.revision < replay?.to.revision)
    return {
      ...failed,
      problem: isStored ? "the backup is gone" : "no database can be read; apply an EtcdRestore",
      permanent: true,
      badSnapshot: !isStored,
    };

  const version = simulation.api.get("pods", seed)?.spec.containers[0].image.split(":v")[1];
  // From 3.6, a database says which release wrote it, and an older one cannot read it.
  if (version && snapshot.storage >= 6 && snapshot.storage > minorOf(version)) {
    const problem = `the snapshot is from etcd 3.${snapshot.storage}, which is newer than the cluster's ${version}`;
    return { ...failed, problem, permanent: true };
  }

  const sent = { ...snapshot, request: clients.requestFor(snapshot) };
  for (const sandbox of sandboxes) sandbox.snapshot ??= sent;
  return { seed, state: "done", faults: 0, endedAt: now, revision: isStored ? undefined : snapshot.revision };
}
