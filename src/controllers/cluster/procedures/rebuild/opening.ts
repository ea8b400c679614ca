/** The Opening phase of a rebuild: the old members have stopped, and the seeds get the cluster's labels and its clients. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import type { Reason } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { isTemporaryPeerURL } from "../../../../resources/cluster/addresses.ts";
import { memberLabels, seedLabel, servingCondition } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer, hasCondition } from "../../../../resources/cluster/pod-status.ts";
import { secrets } from "../../../../runtime/kube/resources.ts";
import { identityAnnotations } from "../../manifests/metadata.ts";
import { type ClusterState, type Member, underWay } from "../../model/state.ts";
import { blocked, type Decision, namesOf, soon, type Step, wait } from "../../model/steps.ts";
import { mergeEdit, setServing } from "../../rules/common/patches.ts";
import { majorityOf } from "../../rules/common/quorum.ts";
import { clearEndedPods, createPods } from "../../rules/members/create-pods.ts";
import { openGates } from "../../rules/members/start-pods.ts";
import { stopNextVoter } from "../../rules/members/stop-voter.ts";
import { finish, reasonOf } from "./phase.ts";
import { partsOf, reseed } from "./seeds.ts";

const seedServesWithin = 120_000;

export const timeSinceOpening = (state: ClusterState) =>
  state.now - Date.parse(underWay(state, "Rebuild")?.since ?? "");

/** There is no other member to compare the seed with, so only a person can tell whether it will ever run again. */
function adviceOnSeed(state: ClusterState, { snapshot, source }: Rebuild, seed: Member): Decision | undefined {
  const { name, pod, claim } = seed;
  // Without PVCs, the survivors' data was deleted with their Pods, and the seed has the only copy.
  if (!snapshot && !claim) return undefined;
  const cure = `run: kubectl delete -n ${state.namespace} ${claim ? "pvc,pod" : "pod"} ${name}. Another seed is then built from ${source}`;
  if (pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed") {
    return blocked("EtcdCrashed", `${pod.trouble.message}; if its data is damaged, ${cure}`, 1000);
  }
  if (pod?.trouble || !(timeSinceOpening(state) > seedServesWithin)) return undefined;
  const message = `${name} does not answer; if its node ${seed.node} is gone for good, delete that Node and ${cure}`;
  return blocked("NodeUnreachable", message, 1000);
}

/** A seed that lost its Pod is restarted like any member, and a corrected spec must be applied to it. */
const repairSingleSeed = (state: ClusterState, rebuild: Rebuild, seed: Member) =>
  clearEndedPods(state) ??
  createPods(state) ??
  openGates(state) ??
  (state.accessProblem ? undefined : stopNextVoter(state)) ??
  adviceOnSeed(state, rebuild, seed);

export const electionEndsWithin = 20_000;

/** Several seeds are a cluster like any other. If they lose quorum, the rebuild ends so that the usual rules apply. */
function endWithoutQuorum(state: ClusterState, rebuild: Rebuild): Step | undefined {
  const running = state.voters.filter(({ pod }) => pod?.running && !pod.ending);
  const mayElect = running.length >= majorityOf(state.voters.length) && timeSinceOpening(state) < electionEndsWithin;
  return mayElect ? undefined : finish(state, rebuild, true);
}

/**
 * Opens the readiness gates before the labels are set. The kubelet handles one change to a Pod a second, and this is
 * the one that clients wait for. With `spec.auth`, authentication must be checked first.
 */
function openReadinessGates(state: ClusterState, reason: Reason): Step | undefined {
  const closed = state.seeds.flatMap(({ name, pod }) =>
    pod?.metadata.labels?.[seedLabel] && etcdContainer(pod)?.ready && !hasCondition(pod, servingCondition)
      ? { name, object: pod }
      : [],
  );
  if (closed.length === 0 || wantsAuth(state.spec)) return undefined;
  const edits = closed.map((pod) => setServing(pod, true, state.now));
  return { kind: "patch", edits, reason, message: `let ${namesOf(closed)} become Ready` };
}

function labelSeeds(state: ClusterState, reason: Reason): Step | undefined {
  const edits = state.seeds.flatMap((seed) => {
    const metadata = {
      labels: { ...memberLabels(state.name, seed.name), [seedLabel]: null },
      annotations: identityAnnotations(state, state.voters.find(({ name }) => name === seed.name) ?? {}),
    };
    return partsOf([{ ...seed, key: undefined }]).map(({ resource, object }) =>
      mergeEdit(resource, object, { metadata }),
    );
  });
  const message = `give ${namesOf(state.seeds)} the cluster's labels`;
  return edits.length > 0 ? { kind: "patch", edits, reason, message } : undefined;
}

export function open(state: ClusterState, rebuild: Rebuild): Decision {
  const { voters, seeds, now } = state;
  const reason = reasonOf(rebuild);
  const preparation = reseed(state, rebuild) ?? openReadinessGates(state, reason) ?? labelSeeds(state, reason);
  if (preparation) return preparation;
  const keys = partsOf(seeds).filter(({ resource }) => resource === secrets);
  if (keys.length > 0) return { kind: "delete", subjects: keys, reason, message: "delete the seed's key" };

  const healthy = voters.flatMap((voter) => (voter.healthy && voter.pod) || []);
  const due = healthy.filter((pod) => !pod.serving);
  if (due.length > 0) {
    const edits = due.map((pod) => setServing(pod, true, now));
    return { kind: "patch", edits, reason, message: `send clients to ${namesOf(due)}` };
  }
  const [first] = voters;
  if (!first || healthy.some((pod) => pod.inService)) return finish(state, rebuild);

  const waiting = wait(reason, `waiting for ${namesOf(voters)} to serve`, soon);
  if (healthy.length > 0) return waiting;
  return (voters.length > 1 ? endWithoutQuorum(state, rebuild) : repairSingleSeed(state, rebuild, first)) ?? waiting;
}

/** A member that joins later could not resolve a temporary name, so it is removed once the final one is in DNS. */
export function dropTemporaryPeerURLs({ quorum, voters }: ClusterState): Step | undefined {
  const members = voters.flatMap(({ name, listed, pod }) =>
    listed?.otherPeerURLs?.length && isTemporaryPeerURL(listed.peerURL, name) && pod?.published
      ? { name, id: listed.id, peerURLs: listed.otherPeerURLs }
      : [],
  );
  if (!quorum?.answer || members.length === 0) return undefined;
  const message = `remove the temporary peer URLs of ${namesOf(members)}`;
  return { kind: "setPeerURLs", at: quorum.answer.endpoint, members, reason: "Tidying", message };
}
