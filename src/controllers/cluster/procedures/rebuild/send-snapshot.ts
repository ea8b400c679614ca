/** Decides when a snapshot is sent to the seed, and from where. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { pods } from "../../../../framework/index.ts";
import { temporaryHost } from "../../../../resources/cluster/addresses.ts";
import { catchUpStep, hasEnded, stateOfStep } from "../../../../resources/cluster/pod-status.ts";
import {
  databaseServerContainer,
  databaseServerName,
  databaseServerPod,
  databaseServerPodName,
  databaseServerPodsOf,
  databaseServerPort,
} from "../../manifests/database-server.ts";
import { keyOfSecret } from "../../manifests/seed.ts";
import type { Survivor } from "../../model/jobs.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, soon, wait } from "../../model/steps.ts";
import { addEphemeralContainer } from "../../rules/common/patches.ts";
import { unchangedSource } from "../import/copy.ts";
import { abandon, advance, reasonOf } from "./phase.ts";
import { asSeedRuns, describeSeeds, seedsAreAt } from "./seeds.ts";
import { isRecoveryConfirmed } from "./stop-proof.ts";

/** A kubelet that has not reported on a new container for this long is taken to be gone. */
const kubeletAnswersWithin = 60_000;

interface Search {
  state: ClusterState;
  rebuild: Rebuild;
  seed: string;
  operatorImage: string;
}

/**
 * Says how to read a surviving member's data, or what must happen first. Returns undefined if the member is skipped.
 */
function fromMember(
  { state, rebuild, seed, operatorImage }: Search,
  { name, answer, pod }: Member,
): Survivor | Decision | undefined {
  const reason = reasonOf(rebuild);
  // A snapshot needs root, and without quorum no password can be checked. Older learners refuse the call.
  if (answer && !answer.endpoint.login && !answer.learner)
    return { endpoint: answer.endpoint, revision: answer.revision };
  if (!pod || pod.ending || pod.gated) return abandon(rebuild, `the survivor ${name} lost its Pod meanwhile`);
  if (!pod.running && !pod.lastCrash) return wait(reason, `waiting for the survivor ${name} to run`, 1000);

  const { spec, status } = pod.object;
  const index = spec?.ephemeralContainers?.findIndex((container) => container.name === databaseServerName(seed)) ?? -1;
  if (index < 0) {
    const edits = [addEphemeralContainer(pod.object, databaseServerContainer(pod.object, seed, operatorImage))];
    return { kind: "patch", edits, reason, message: `read the database file of ${name}` };
  }

  const { state: server } =
    status?.ephemeralContainerStatuses?.find((container) => container.name === databaseServerName(seed)) ?? {};
  if (server?.terminated) return abandon(rebuild, `the database of ${name} could not be read`);
  if (server?.running) return { name, host: status?.podIP ?? "", port: databaseServerPort(index) };
  // A Pod on a failed node still looks as if it runs. The `recover` annotation allows going on without such a member.
  const waited = state.now - Date.parse(stateOfStep(state.seeds[0]?.pod, "receive")?.running?.startedAt ?? "");
  if (!server && isRecoveryConfirmed(state) && waited > kubeletAnswersWithin) return undefined;
  return wait(reason, `waiting for ${name} to serve its database file`, 500);
}

/** A retired PVC belongs to no member, so a separate Pod is created to read it. */
function fromClaim({ state, rebuild, seed, operatorImage }: Search, name: string): Survivor | Decision | undefined {
  const reason = reasonOf(rebuild);
  const claim = state.allClaims.find(({ metadata }) => metadata.name === name && !metadata.deletionTimestamp);
  if (!claim) return undefined;
  const pod = databaseServerPodsOf(state).find(({ metadata }) => metadata.name === databaseServerPodName(name, seed));
  if (!pod) {
    const subjects = [{ resource: pods, object: databaseServerPod(state, claim, seed, operatorImage) }];
    return { kind: "create", subjects, reason, message: `read the database on the PVC ${name}` };
  }

  if (hasEnded(pod)) return abandon(rebuild, `the database on the PVC ${name} could not be read`);
  if (pod.status?.phase === "Running" && pod.status.podIP)
    return { name, host: pod.status.podIP, port: databaseServerPort(0) };
  const isUnreachable =
    state.now - Date.parse(pod.metadata.creationTimestamp ?? "") > kubeletAnswersWithin &&
    !pod.status?.containerStatuses;
  return isUnreachable && isRecoveryConfirmed(state)
    ? undefined
    : wait(reason, `waiting for the Pod ${pod.metadata.name} to run`, 500);
}

/** Waits until every survivor can be read, or the one with the newest data might be missed. */
function survivorsOf(search: Search): Survivor[] | Decision {
  const { state, rebuild } = search;
  const sources = (rebuild.survivors ?? []).flatMap((name) => {
    const member = state.members.find((candidate) => candidate.name === name);
    return (member ? fromMember(search, member) : fromClaim(search, name)) ?? [];
  });
  if (sources.length === 0) return abandon(rebuild, "none of the survivors is left");
  const decisions = sources.filter((source) => "kind" in source);
  const next =
    decisions.find(({ kind }) => kind === "record") ?? decisions.find(({ kind }) => kind !== "wait") ?? decisions[0];
  return next ?? sources.filter((source): source is Survivor => !("kind" in source));
}

const noteEvery = 120_000;

/** A long transfer is noted in the status, so that an operator which takes over does not take the rebuild for idle. */
function whileSending({ seeds, now }: ClusterState, rebuild: Rebuild): Decision {
  const message = `sending ${rebuild.source} to ${describeSeeds(seeds)}`;
  const noted = Math.max(pastTime(rebuild.sendingAt, now), pastTime(rebuild.seed?.since, now));
  return now - noted > noteEvery
    ? advance(rebuild, { sendingAt: timestamp(now) }, message)
    : wait(reasonOf(rebuild), message, 1000);
}

export function startTransfer(state: ClusterState, rebuild: Rebuild, image: string): Decision | undefined {
  const { seeds } = state;
  const { name: seed = "", key } = seeds[0] ?? {};
  const { replay, leases } = rebuild.catchUp ?? {};
  const catchUp = replay && leases && seedsAreAt(state, catchUpStep) ? { replay, leases } : undefined;
  if (!key || !(catchUp || seedsAreAt(state, "receive"))) return undefined;
  const isOfEarlierStep = catchUp && state.transfer?.state === "done" && !state.transfer.isCatchUp;
  const transfer = isOfEarlierStep ? undefined : state.transfer;
  const reason = reasonOf(rebuild);
  if (transfer?.state === "running") return whileSending(state, rebuild);
  // After a delivery, the kubelet takes a moment to report that the receiver has ended.
  const pause = transfer?.state === "done" ? 10_000 : soon * 3 ** (transfer?.faults ?? 0);
  if (state.now < (transfer?.endedAt ?? 0) + pause) {
    const message = transfer?.problem ? `will try again: ${transfer.problem}` : `waiting for ${describeSeeds(seeds)}`;
    return wait(reason, message, transfer?.state === "done" ? 1000 : soon);
  }
  const from =
    rebuild.snapshot ??
    (rebuild.copiedRevision
      ? unchangedSource(state, rebuild)
      : survivorsOf({ state, rebuild, seed, operatorImage: image }));
  if ("kind" in from) return from;
  const to = seeds.map(({ name, pod }) => ({
    host: pod?.status?.podIP ?? "",
    alias: temporaryHost(asSeedRuns(state, pod), name),
  }));
  const transferRequest = { seed, to, key: keyOfSecret(key), from, replay: rebuild.replay, catchUp };
  const message = `send ${catchUp ? "the last writes" : rebuild.source} to ${describeSeeds(seeds)}`;
  return { kind: "sendSnapshot", cluster: state.cluster.metadata, transferRequest, reason, message };
}
