// Builds a cluster's state from a short description of each member, through the operator's own observing code.
import type { ClusterStatus } from "../../src/api/cluster-status.ts";
import type { ClusterSpec } from "../../src/api/cluster.ts";
import { resumeOnlyAnnotations } from "../../src/controllers/cluster/manifests/metadata.ts";
import { templateHash } from "../../src/controllers/cluster/manifests/template-hash.ts";
import type { Readings } from "../../src/controllers/cluster/model/observation.ts";
import type { ClusterState } from "../../src/controllers/cluster/model/state.ts";
import { matchMembers } from "../../src/controllers/cluster/observe/members.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { annotationKeys, memberLabels, servingCondition } from "../../src/resources/cluster/annotations.ts";
import { summarizeSteps } from "./summarize.ts";

export const now = Date.parse("2030-01-01T00:00:00Z");
export const ago = (seconds: number) => new Date(now - seconds * 1000).toISOString();
export const clusterID = "c1";
export const durable = { persistentVolumeClaimSpec: { resources: { requests: { storage: "1Gi" } } } };

export interface Sketch {
  role?: "voter" | "learner" | "joiner";
  /** `up` unless stated. A `silent` Pod runs and does not answer; a `lagging` one answers without quorum. */
  is?: "up" | "silent" | "lagging" | "pending" | "gated" | "crashing" | "unschedulable" | "terminating" | "gone";
  leader?: boolean;
  /** Its Pod was built from other settings. */
  outdated?: boolean;
  /** It has been taken out of the client Service. */
  withdrawn?: boolean;
  /** etcd lists it without a name. */
  unstarted?: boolean;
  /** Whether it has a PVC. It follows the spec unless stated. */
  claim?: boolean;
  /** Its Pod and PVC exist, but it is not a member. */
  stray?: boolean;
  version?: string;
  downFor?: number;
  upFor?: number;
  /** Seconds since its Pod was created, and since an earlier run of its etcd began and crashed. */
  age?: number;
  crashedAgo?: number;
  peersMet?: string[];
  downgrade?: { enabled: boolean; storageMinor: number };
  env?: object[];
  annotationKeys?: Partial<Record<keyof typeof annotationKeys, string | undefined>>;
}

export interface Scene {
  spec?: Partial<ClusterSpec>;
  /** Keyed by member ID. The member `a` is named `db-a`. */
  members?: Record<string, Sketch>;
  /** In place of the status that matches the members. */
  stored?: ClusterStatus;
  annotations?: Record<string, string>;
  readings?: Partial<Readings>;
}

const crash = (age: number) => ({
  terminated: { exitCode: 1, startedAt: ago(age), finishedAt: ago(age - 1), message: "bad data" },
});
const truth = (type: string, status: boolean) => ({ type, status: status ? "True" : "False" });

function statusOfPod({ upFor, crashedAgo, is = "up", role = "voter", withdrawn }: Sketch) {
  if (is === "unschedulable") {
    return {
      conditions: [{ ...truth("PodScheduled", false), message: "3 node(s) didn't match pod anti-affinity rules" }],
    };
  }
  if (is === "pending") return {};
  if (is === "gated")
    return { podIP: "10.0.0.1", initContainerStatuses: [{ name: "check-dns", state: { running: {} } }] };
  const serving = role === "voter" && !withdrawn && is !== "crashing";
  const container =
    is === "crashing"
      ? { restartCount: 3, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: crash(3) }
      : {
          ready: is === "up",
          state: { running: { startedAt: upFor && ago(upFor) } },
          lastState: crashedAgo && crash(crashedAgo),
        };
  return {
    podIP: "10.0.0.1",
    conditions: [truth(servingCondition, serving), truth("Ready", serving && is === "up")],
    containerStatuses: [{ name: "etcd", containerID: "first", ...container }],
  };
}

export function given({ spec: overrides, members = {}, stored, annotations, readings }: Scene = {}): ClusterState {
  const spec = { size: 3, ...overrides };
  const cluster = { metadata: { name: "db", namespace: "ns", uid: "uid", generation: 1, annotations }, spec };
  const base = { cluster, name: "db", namespace: "ns", spec, tls: { complete: true } };
  const claimed = spec.pod?.persistentVolumeClaimSpec !== undefined;
  const all = Object.entries(members).map(([id, sketch]) => ({
    ...({ id, name: `db-${id}`, role: "voter", is: "up", version: "3.5.30", claim: claimed } as const),
    ...sketch,
  }));
  type Sketched = (typeof all)[number];

  function metadataOf({ id, name, version, age = 60, annotationKeys: own }: Sketched, more: Sketch["annotationKeys"]) {
    const values = { clusterID, lineage: clusterID, memberID: id, version, start: "found", ...more, ...own };
    const named = Object.entries(values).flatMap(([key, value]) => (value ? [[annotationKeys[key], value]] : []));
    return {
      name,
      uid: name,
      labels: memberLabels("db", name),
      creationTimestamp: ago(age),
      annotations: Object.fromEntries(named),
      ownerReferences: [{ kind: "EtcdCluster", uid: "uid", controller: true }],
    };
  }

  function podOf(member: Sketched) {
    const resumeOnly = resumeOnlyAnnotations(base, member.name);
    const metadata = metadataOf(member, {
      start: member.role === "voter" && !member.unstarted ? "found" : "join",
      gate: ["pending", "gated", "unschedulable"].includes(member.is) ? undefined : "resume",
      initialState: resumeOnly[annotationKeys.initialState],
      initialCluster: resumeOnly[annotationKeys.initialCluster],
      image: `quay.io/coreos/etcd:v${member.version}`,
      template: member.outdated ? "earlier" : templateHash(base, claimed),
    });
    return {
      metadata: { ...metadata, deletionTimestamp: member.is === "terminating" ? ago(1) : undefined },
      spec: {
        nodeName: member.is === "unschedulable" ? undefined : `node-${member.id}`,
        containers: [{ name: "etcd", env: member.env }],
        volumes: [{ name: "etcd-data", persistentVolumeClaim: member.claim ? {} : undefined }],
      },
      status: statusOfPod(member),
    };
  }

  const pods = all.filter(({ is }) => is !== "gone").map(podOf);
  const slice = (service: string, listed: typeof pods) => ({
    metadata: { name: service, labels: { "kubernetes.io/service-name": service } },
    endpoints: listed.map(({ metadata }) => ({ targetRef: metadata })),
  });
  const ready = pods.filter(({ status }) => status.conditions?.some((c) => c.type === "Ready" && c.status === "True"));
  const published = pods.filter(({ status }) => status.podIP);

  const roster = all.filter(({ stray }) => !stray);
  const voters = roster.filter(({ role }) => role === "voter");
  const confirmed = voters.filter(({ is }) => is === "up").length > voters.length / 2;
  const leaderID = confirmed
    ? (voters.find(({ leader }) => leader) ?? voters.find(({ is }) => is === "up"))?.id
    : undefined;
  const answering = roster.filter(({ is }) => is === "up" || is === "lagging");
  const answers = answering.map(({ id, name, is, role, version, peersMet, downgrade }) => [
    name,
    {
      id,
      clusterID,
      leaderID,
      version,
      peersMet,
      downgrade,
      endpoint: {},
      quorate: confirmed && is === "up" && role === "voter",
    },
  ]);
  const listed = roster
    .filter(({ role }) => role !== "joiner")
    .map(({ id, name, role, unstarted }) => ({
      id,
      name: unstarted ? "" : name,
      peerURL: `http://${name}.db.ns.svc:2380`,
      learner: role === "learner",
    }));
  const entries = roster.map(({ id, name, role, version, downFor }) => ({
    name,
    role,
    claimed: claimed || undefined,
    downSince: downFor ? ago(downFor) : undefined,
    ...(role !== "joiner" && { id, version, node: `node-${id}` }),
  }));

  return assess(
    matchMembers({
      ...base,
      now,
      entropy: "entropy",
      secretEntropy: "secret entropy",
      pods,
      services: [],
      budgets: [],
      sentinels: [],
      cordoned: [],
      claims: all
        .filter(({ claim }) => claim)
        .map((member) => ({
          metadata: metadataOf(member, {}),
          spec: durable.persistentVolumeClaimSpec,
          status: { phase: "Bound" },
        })),
      slices: [slice("db", published), slice("db-client", ready)],
      stored:
        stored ?? (all.length > 0 ? { clusterID, lineage: clusterID, roster: entries, rosterConfirmed: true } : {}),
      etcdReport: {
        answers: new Map(answers),
        failures: new Map(),
        list: answering.length > 0 ? { clusterID, members: listed, confirmed } : undefined,
      },
      ...readings,
    } as Readings),
  );
}

/** The plan without its upkeep of Services, budgets and annotations. */
export const decisions = (scene: Scene) => plan(given(scene)).filter(({ reason }) => reason !== "Preparing");

/** The steps that the operator would take, one line for each. */
export const steps = (scene: Scene) => summarizeSteps(decisions(scene));
