// Once the faults stop, the cluster comes to match its spec and serves every write that is owed. On the way it may wait
// for a person only as advice.ts lists, and that person then does as the status says.
import assert from "node:assert/strict";
import { passwordIn, rootSecretOf } from "./access.ts";
import { followAdvice } from "./advice.ts";
import { authorize } from "./etcd-auth.ts";
import { stopFaults } from "./faults.ts";
import { hasEnded } from "./operator.ts";
import { wantsAuth, wantsClientTls } from "./protections.ts";
import { oldMembersOf } from "./source.ts";
import { differenceOfUsers } from "./users.ts";

function acceptsOldToken({ oldTokens, now }, process) {
  const { enabled, users } = process.disk.data.auth;
  return oldTokens.some(({ password, token }) => {
    if (!enabled || users.root.password === password) return false;
    try {
      authorize(process, { token }, "root", now);
      return true;
    } catch {
      return false;
    }
  });
}

function differencesOfMember(simulation, process) {
  const { spec } = simulation.cluster;
  const { version, usesClaim, tls, disk } = process;
  const { enabled, users } = disk.data.auth;
  const declared = [{ name: "root", passwordSecret: rootSecretOf(spec) }, ...(spec.auth?.users ?? [])];
  const hasPassword = ({ name, passwordSecret }) => users[name]?.password === passwordIn(simulation, passwordSecret);
  return {
    "runs another version": version !== spec.version,
    "has other storage": usesClaim !== Boolean(spec.pod.persistentVolumeClaimSpec),
    "has other client TLS": tls.client.listens.includes("http:") === wantsClientTls(spec),
    "has an open peer port": (enabled || wantsClientTls(spec)) && tls.peer.listens.includes("http:"),
    "has authentication the other way": spec.auth && enabled !== wantsAuth(spec),
    "has other passwords": wantsAuth(spec) && !declared.every(hasPassword),
    "accepts a token from before root's password was changed": acceptsOldToken(simulation, process),
  };
}

const firstOf = (differences) => Object.keys(differences).find((name) => differences[name]);

/** How the model differs from the spec, if it does. The status only has to agree. */
function differenceOf(simulation) {
  const { api, cluster, live, etcd } = simulation;
  const { spec, status, metadata } = cluster;
  if (!live) return "no client was served";
  const running = etcd.connected(live).filter(({ stopping }) => !stopping());
  const difference = firstOf({
    "it is being deleted": metadata.deletionTimestamp,
    "the source still has members": oldMembersOf(simulation).length > 0,
    "it has another size": [etcd.voters(live), live.members, running].some(({ length }) => length !== spec.size),
    "Pods are left over": api.list("pods").length > spec.size,
    "a restore has not ended": !api.list("etcdrestores").every(hasEnded),
    "the status is not Settled": status?.state !== "Settled" || status.observedGeneration !== metadata.generation,
    "the status reports a fault": status?.reason,
  });
  if (difference) return difference;
  const [ofMember] = running.flatMap(
    (process) =>
      firstOf(differencesOfMember(simulation, process)) ?? differenceOfUsers(simulation, process.disk.data) ?? [],
  );
  return ofMember && `a member ${ofMember}`;
}

/** Longer than any wait that the operator ends by itself. */
const patience = 480_000;
const mostAdvice = 12;
const mostRounds = 1000;

/** Resolves to the advice that was followed. `round` takes the milliseconds that are to pass. */
export async function converge(simulation, round) {
  const { steps, log } = simulation;
  stopFaults(simulation);
  log.push("the faults stop");
  const followed = [];
  for (let rounds = 0, idle = 0, busy = 0, since = simulation.now; ; rounds++) {
    const taken = steps.length;
    await round(idle > 3 ? Math.min(120_000, 4 ** (idle - 4) * 4000) : 500);
    const difference = differenceOf(simulation);
    if (!difference) break;
    [idle, busy] = steps.length > taken ? [0, busy + 1] : [idle + 1, busy];
    const fail = (how) => {
      const { state, reason = "" } = simulation.cluster.status ?? {};
      assert.fail(`convergence: ${difference}, and ${how}; the status says ${state}: ${reason}`);
    };
    if (rounds > mostRounds) fail("the operator never comes to rest");
    // A person looks when nothing has happened for a while, or when the operator has been trying for long.
    if (!(idle > 6 && simulation.now - since > patience) && busy < 150) continue;
    const advice = followAdvice(simulation);
    if (advice && followed.push(advice) > mostAdvice) fail("following the advice does not help");
    if (!advice && idle > 16) fail("the model confirms no reason to wait");
    if (advice) [idle, busy, since] = [0, 0, simulation.now];
  }
  simulation.clients.checkServed();
  return followed;
}
