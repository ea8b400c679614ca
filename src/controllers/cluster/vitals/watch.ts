/**
 * Probes the members between passes, to notice one that is slow or short of memory. A cluster that nobody writes to
 * costs one small request for each member. Its metrics are read only while it is written to or shows trouble.
 */
import { type Probe, probe } from "../../../etcd/vitals.ts";
import { keyOf, type ObjectRef } from "../../../runtime/kube/objects.ts";
import { httpAddressOf } from "../../../resources/cluster/addresses.ts";
import { etcdContainer } from "../../../resources/cluster/pod-status.ts";
import { type ClusterState, underWay } from "../model/state.ts";
import { type Delays, type SizeSample, slowCauses, type Vitals } from "../model/vitals.ts";
import { heapLimitOf } from "../rules/health/memory.ts";
import { limitsOfDelay } from "../rules/health/slow.ts";
import { sizeSampleOf } from "../rules/space/filling.ts";
import { timingsOf, tripsWithin } from "./round-trips.ts";
import { Series } from "./series.ts";

/** `confirming` lasts from the first sign of trouble until there is a verdict. */
type Pace = "idle" | "busy" | "confirming";
const intervals: Record<Pace, number> = { idle: 10_000, busy: 10_000, confirming: 2000 };
/** With more clusters than this at one pace, each is probed less often. */
const atFullSpeed = 30;
const leastPause = 500;
const sizeMemory = 60_000;

interface Target {
  id: string;
  container?: string;
  address: string;
  heapLimit: number;
  series: Series;
}

interface Watched {
  ref: ObjectRef;
  targets: Map<string, Target>;
  limits: Required<Delays>;
  sizes: SizeSample[];
  raftIndex?: number;
  hasWritten: boolean;
  timer?: NodeJS.Timeout;
}

/** A member that is being defragmented is slow on purpose, and a new container starts with a clean record. */
function targetsOf(state: ClusterState, before: Map<string, Target> | undefined): Map<string, Target> {
  const targets = state.voters.flatMap((member): [string, Target][] => {
    const { name, id = "", pod } = member;
    const address = pod?.running && !pod.ending ? httpAddressOf(pod.object) : undefined;
    if (!pod || !address || underWay(state, "Defragmentation")?.subject === name) return [];
    const [container, known] = [etcdContainer(pod.object)?.containerID, before?.get(name)];
    const series = known && known.container === container ? known.series : new Series();
    return [[name, { id, container, address, heapLimit: heapLimitOf(member), series }]];
  });
  return new Map(targets);
}

function withSample(sizes: SizeSample[], sample: SizeSample | undefined): SizeSample[] {
  if (!sample || sample.time - (sizes.at(-1)?.time ?? 0) < 1000) return sizes;
  const firstRecent = sizes.findIndex(({ time }) => sample.time - time < sizeMemory);
  return [...sizes.slice(firstRecent < 0 ? -1 : Math.max(0, firstRecent - 1)), sample];
}

function addAnswers(targets: Target[], answers: (Probe | undefined)[]): void {
  const trips = tripsWithin(answers.map((answer) => answer?.read));
  const timings = new Map(targets.map(({ id, series }, index) => [id, series.timingsIn(answers[index]?.metrics)]));
  for (const [index, { id, series }] of targets.entries()) {
    const [answer, peers] = [answers[index], [...timings.keys()].filter((other) => other !== id)];
    if (answer) series.add(answer, { peers, trip: trips[index], timings: timingsOf(id, timings) }, Date.now());
  }
}

/** Names what is over its limit. It is empty for a member that is well, or has not been measured enough. */
function verdictOn({ limits }: Watched, { series, heapLimit }: Target): string {
  const vitals = series.vitals(limits);
  const slow = slowCauses.filter((cause) => (vitals.delays[cause] ?? 0) > limits[cause]);
  return [...slow, ...((vitals.heap ?? 0) > heapLimit ? ["heap"] : [])].join(" ");
}

function paceOf(watched: Watched): Pace {
  const { limits, targets, hasWritten } = watched;
  let isBusy = hasWritten;
  for (const target of targets.values()) {
    const { series, heapLimit } = target;
    const troubles = series.troubles(limits, heapLimit);
    const isOpen = troubles.some((trouble) => trouble !== "SlowNetwork" || !series.hasJudgedReads(limits));
    if (isOpen && !verdictOn(watched, target)) return "confirming";
    isBusy ||= troubles.length > 0 || series.isWriting;
  }
  return isBusy ? "busy" : "idle";
}

/** Rules act on a slow network only once every member's is known, so that is news too. */
const newsOf = (watched: Watched) =>
  [...watched.targets.values()]
    .map((target) => `${verdictOn(watched, target)} ${target.series.hasJudgedReads(watched.limits)}`)
    .join();

export function vitalsWatch(wake: (ref: ObjectRef) => void, ask = probe) {
  const clusters = new Map<string, Watched>();
  const atPace = { idle: new Set<Watched>(), busy: new Set<Watched>(), confirming: new Set<Watched>() };

  function unschedule(watched: Watched) {
    clearTimeout(watched.timer);
    for (const set of Object.values(atPace)) set.delete(watched);
  }

  function forget(ref: ObjectRef) {
    const watched = clusters.get(keyOf(ref));
    if (watched) unschedule(watched);
    clusters.delete(keyOf(ref));
  }

  /** `spent` is how long the last probes took. A slow member makes them long, which must not delay its verdict. */
  function schedule(watched: Watched, term: AbortSignal, spent = 0) {
    const pace = paceOf(watched);
    unschedule(watched);
    const stretch = Math.max(1, atPace[pace].add(watched).size / atFullSpeed);
    // The jitter keeps the probes from falling in step with a process that is stalled at regular intervals.
    const delay = Math.max(leastPause, intervals[pace] * stretch - spent) * (0.75 + Math.random() / 2);
    watched.timer = setTimeout(() => void sample(watched, term), delay).unref();
  }

  async function sample(watched: Watched, term: AbortSignal) {
    if (term.aborted) return forget(watched.ref);
    const targets = [...watched.targets.values()];
    const [began, before, isFull] = [Date.now(), newsOf(watched), paceOf(watched) !== "idle"];
    watched.hasWritten = false;
    // A member that does not answer is down and not slow, which the kubelet's probe reports.
    const answers = await Promise.all(targets.map(({ address }) => ask(address, isFull).catch(() => undefined)));
    addAnswers(targets, answers);
    if (clusters.get(keyOf(watched.ref)) !== watched) return undefined;
    if (newsOf(watched) !== before) wake(watched.ref);
    return schedule(watched, term, Date.now() - began);
  }

  return {
    forget,

    of(ref: ObjectRef): Vitals | undefined {
      const watched = clusters.get(keyOf(ref));
      if (!watched) return undefined;
      const { targets, sizes, limits } = watched;
      return { sizes, members: new Map([...targets].map(([name, { series }]) => [name, series.vitals(limits)])) };
    },

    /** `term` ends when this replica loses the cluster. */
    update(state: ClusterState, term: AbortSignal) {
      const { name, namespace, quorum } = state;
      const known = clusters.get(keyOf(state));
      const raftIndex = quorum?.answer?.raftIndex;
      const watched = Object.assign(known ?? {}, {
        ref: { name, namespace },
        targets: targetsOf(state, known?.targets),
        limits: limitsOfDelay(state),
        sizes: withSample(known?.sizes ?? [], sizeSampleOf(state)),
        raftIndex,
        hasWritten: !known || known.hasWritten || raftIndex !== known.raftIndex,
      });
      clusters.set(keyOf(state), watched);
      // In a large fleet, an idle cluster's next probe may be minutes away.
      if (!known || (watched.hasWritten && atPace.idle.has(watched) && atPace.idle.size > atFullSpeed))
        schedule(watched, term);
    },
  };
}
