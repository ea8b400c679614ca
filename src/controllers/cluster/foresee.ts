/**
 * Says what the controller would do after an edit, for `kubectl etcd plan`. It runs the controller's own rules, but
 * cannot reach etcd, so it takes the members' health from the status.
 */
import { type ClusterStatus, readClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import { conditionOf } from "../../api/kind.ts";
import type { ImageDefaults } from "../../api/pod-policy.ts";
import { hasClientTls, hasPeerTls, type Named, peerURL, tokenKeyName } from "../../resources/cluster/addresses.ts";
import { annotationOf } from "../../resources/cluster/annotations.ts";
import { setupOf } from "../../resources/cluster/tls/member-setup.ts";
import { readTls } from "../../resources/cluster/tls/read-secrets.ts";
import { type EtcdCluster, specOf } from "../../resources/kinds.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { secrets } from "../../runtime/kube/resources.ts";
import { isImporting } from "./model/members.ts";
import type { EtcdReport, MemberResponse } from "./model/observation.ts";
import type { ClusterState, Member } from "./model/state.ts";
import { type Decision, namesOf } from "./model/steps.ts";
import { listObjects } from "./observe/caches.ts";
import { findUnexpandable } from "./observe/expansion.ts";
import { matchMembers, ownOf } from "./observe/members.ts";
import { withProtections } from "./observe/protections.ts";
import type { Own } from "./observe/record.ts";
import { assess } from "./rules/assess/assess.ts";
import { needsNewClaims } from "./rules/assess/storage.ts";
import { isOpen } from "./rules/maintenance/window.ts";
import { plan } from "./rules/plan.ts";
import { statusOf } from "./status/status.ts";

export interface Forecast {
  refusal?: string;
  inPlace: string[];
  restarts: string[];
  replacements: string[];
  notes: string[];
}

/** What the objects do not show of the running cluster. `dbSize` is the size of the largest member's database. */
interface Present {
  dbSize: number;
  hadAuth: boolean;
}

function reportFrom(stored: ClusterStatus, named: Named, own: Own, dbSize: number): EtcdReport {
  const { roster = [], clusterID = "", leader, members: { ready = [] } = {} } = stored;
  const leaderID = roster.find(({ name }) => name === leader)?.id;
  const listed = roster.filter(({ role }) => role !== "joiner");
  const answers = listed
    .filter(({ name }) => ready.includes(name))
    .map(({ name, id = "", version = "" }): [string, MemberResponse] => {
      const unknown = { endpoint: { address: "" }, revision: 0, raftTerm: 0, raftIndex: 0 };
      return [name, { ...unknown, id, clusterID, leaderID, version, dbSize, learner: false, quorate: true }];
    });
  const members = listed.map(({ name, id = "", role }) => {
    const TLS = setupOf(own.pods.find((pod) => pod.name === name)?.object)?.primary ?? named.spec.TLS;
    return {
      id,
      name,
      learner: role === "learner",
      peerURL: peerURL({ ...named, spec: { ...named.spec, TLS } }, name),
    };
  });
  return {
    answers: new Map(answers),
    failures: new Map(),
    list: leaderID ? { clusterID, members, confirmed: true } : undefined,
  };
}

/** The operator's defaults for images are known only from the Pods that it made. */
function imageDefaultsOf({ pods: own }: Own): ImageDefaults {
  const newest = own.toSorted((a, b) => a.age - b.age)[0];
  const described = annotationOf(newest?.object, "imageDefaults") ?? "";
  const valuesOf = (key: string) =>
    [...described.matchAll(new RegExp(`${key}=(\\S+)`, "g"))].map(([, value = ""]) => value);
  return { registry: valuesOf("registry")[0], pullSecrets: valuesOf("secret") };
}

async function stateAfter(
  client: KubeClient,
  edited: EtcdCluster,
  stated: ClusterSpec,
  { dbSize, hadAuth }: Present,
): Promise<ClusterState> {
  const { name, namespace = "" } = edited.metadata;
  const now = Date.now();
  const objects = { ...(await listObjects(client, edited)), cordoned: [] };
  const [stored, own] = [readClusterStatus(edited.status), ownOf(objects, now)];
  const { spec, dropped } = await withProtections(client, objects, { stated, stored, own });
  const named = { name, namespace, spec };
  const observation = matchMembers({
    ...objects,
    ...named,
    dropped,
    stored,
    now,
    tls: await readTls(client, named, now, [...objects.pods, ...objects.claims]),
    tokenKey: spec.auth && (await client.get(secrets, { namespace, name: tokenKeyName(name) })),
    etcdReport: reportFrom(stored, named, own, dbSize),
    images: imageDefaultsOf(own),
    entropy: "",
    secretEntropy: "",
  });
  const record = { ...observation.record, v2Keys: stored.v2Keys };
  const access = { enabled: hadAuth, ledger: {}, passwords: new Map(), problems: [] };
  return assess({ ...observation, record, access, unexpandable: await findUnexpandable(client, observation) });
}

function tlsRollouts({ tlsChange, voters, spec }: ClusterState): Pick<Forecast, "restarts" | "replacements"> {
  if (!tlsChange) return { restarts: [], replacements: [] };
  const [before, after] = [tlsChange.from, tlsChange.to].map(({ policy }) => hasPeerTls({ ...spec, TLS: policy }));
  const all = `${namesOf(voters)}, to change TLS`;
  if (!spec.pod?.persistentVolumeClaimSpec) return { restarts: [], replacements: [`${all} (three times)`] };
  return before === after
    ? { restarts: [`${all} (three times)`], replacements: [] }
    : { restarts: [`${all} (twice)`], replacements: [`${all} (once)`] };
}

function rollouts(state: ClusterState): Pick<Forecast, "restarts" | "replacements"> {
  const { voters, target, spec, tokenKey } = state;
  if (state.tlsChange) {
    const { restarts, replacements } = tlsRollouts(state);
    const moving = voters.filter((voter) => needsNewClaims(state, voter));
    return {
      restarts,
      replacements: [...replacements, ...(moving.length > 0 ? [`${namesOf(moving)}, to move to new PVCs`] : [])],
    };
  }
  const those = (wanted: Member["needs"], how: string) => {
    const members = voters.filter(({ needs }) => needs === wanted);
    return members.length > 0 ? [`${namesOf(members)}, ${how}`] : [];
  };
  const restarts = [
    ...those("restart", `in their Pods, with ${target.image}`),
    ...those("recreate", "in new Pods on their PVCs"),
  ];
  const replacements = those("replace", "each by a new member that joins first");
  // These begin with other steps, so no member needs them yet.
  if (target.next) restarts.push(`${namesOf(voters)}, with etcd ${target.next}`);
  if (spec.auth?.tokens === "JWT" && !tokenKey && !state.keepsTokens)
    (voters.every(({ claim }) => claim) ? restarts : replacements).push(`${namesOf(voters)}, to use JWT tokens`);
  return { restarts, replacements };
}

function notesOn(state: ClusterState, restarts: boolean): string[] {
  const { spec, voters, quorum, tlsChange } = state;
  const notes = {
    "The cluster is paused, so nothing happens until spec.paused is unset.": spec.paused,
    "The cluster has no quorum, so this may be incomplete.": !quorum && !spec.hibernated,
    "The members move to emptyDirs, and their PVCs are deleted.":
      !spec.pod?.persistentVolumeClaimSpec && voters.some(({ claim }) => claim),
    "Clients will connect without TLS.":
      tlsChange && hasClientTls({ TLS: tlsChange.from.policy }) && !hasClientTls({ TLS: tlsChange.to.policy }),
    "The kind of token changes only when the cluster next wakes from hibernation.": state.keepsTokens,
    "Authentication is turned off.": spec.auth?.enabled === false && state.access?.enabled,
    [`At size ${spec.size}, clients are without etcd during each restart.`]:
      restarts && spec.size <= 2 && voters.length <= 2,
  };
  return Object.entries(notes).flatMap(([text, applies]) => (applies ? text : []));
}

/** `edited` is the object as the API server would store it. */
export async function foresee(client: KubeClient, edited: EtcdCluster, present: Present): Promise<Forecast> {
  const nothing = { inPlace: [], restarts: [], replacements: [], notes: [] };
  const parsed = specOf(edited);
  if (!parsed.ok) return { ...nothing, refusal: parsed.problem };
  if (isImporting({ cluster: edited })) {
    const cutover = parsed.value.import?.cutover ? ["remove the source's members, which cannot be undone"] : [];
    return { ...nothing, inPlace: cutover, notes: ["Changes to the members wait until the import has ended."] };
  }
  const { maintenance, paused } = parsed.value;
  const unheld = { ...parsed.value, paused: false, maintenance: { ...maintenance, rollout: undefined } };
  const state = await stateAfter(client, edited, unheld, present);
  const decisions = plan(state);
  const { conditions } = statusOf(state, decisions);
  const fault = conditionOf({ conditions }, "Progressing");
  const isFault = fault?.status === "False" && fault.reason === conditionOf({ conditions }, "Degraded")?.reason;
  const isOldFault = isFault && fault.message === conditionOf(state.stored, "Degraded")?.message;
  if (isFault && !isOldFault) return { ...nothing, refusal: `${fault.reason}: ${fault.message}` };

  const { voters, spec } = state;
  const isInPlace = (decision: Decision) =>
    decision.kind !== "wait" &&
    !decision.bookkeeping &&
    ["Preparing", "Expanding", "Certifying", "Authorizing", "Hibernating"].includes(decision.reason);
  const inPlace = decisions.filter(isInPlace).map(({ message }) => message);
  const difference = spec.size - voters.length;
  if (difference !== 0)
    inPlace.push(
      `${difference > 0 ? "add" : "remove"} ${Math.abs(difference)} of ${Math.max(spec.size, voters.length)} members`,
    );
  const changes = rollouts(state);
  const notes = notesOn({ ...state, spec: { ...spec, paused } }, changes.restarts.length > 0);
  if (isOldFault) notes.push(`The cluster is degraded already, which may hold the change back: ${fault.message}`);
  const window = maintenance?.rollout?.window;
  if (window && !isOpen(window, state.now) && changes.restarts.length + changes.replacements.length > 0) {
    notes.push("The members wait for spec.maintenance.rollout.window, which is closed now.");
  }
  return { inPlace, ...changes, notes };
}
