/** Keeps a standby site's Secrets like the primary's, and says whether it could take over. */
import { isDeepStrictEqual } from "node:util";
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { clusterSpec } from "../../../../api/cluster.ts";
import { parseSpec } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { minorOf } from "../../../../etcd/versions.ts";
import { keyOf, type Secret, secrets } from "../../../../framework/index.ts";
import { hasClientCertAuth, hasClientTls } from "../../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf, isIssued } from "../../../../resources/cluster/annotations.ts";
import { passwordIn } from "../../../../resources/secrets/passwords.ts";
import type { ClusterCopy } from "../../../../snapshots/formats/cluster-copy.ts";
import type { HeardReport } from "../../../../snapshots/sites/folder.ts";
import { replacing } from "../../manifests/secrets.ts";
import { type ClusterState, refusedEdit } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { about, secretConflict, secretTarget } from "../../rules/common/secrets.ts";
import { secretsToCopy } from "./observe.ts";
import type { Standing } from "./standing.ts";

const reason = "Certifying";

const copyOf = ({ sites }: ClusterState) => sites?.view?.copy?.contents;

function pairsOf(state: ClusterState) {
  return secretsToCopy(state, copyOf(state)).map((original) => ({
    original,
    own: state.sites?.secrets.find(({ metadata }) => metadata.name === original.metadata.name),
  }));
}

/** A Secret that a person has made at this site is theirs, as with certificates from the site's own issuer. */
const isCopy = (own: Secret) => isIssued(own) || annotationOf(own, "copied") !== undefined;

export function copySecrets(state: ClusterState): Decision | undefined {
  const pairs = pairsOf(state);
  const issued = pairs.flatMap(({ original, own }) => (own && isIssued(original) ? own : []));
  const conflict = secretConflict(state, issued, reason);
  if (conflict) return conflict;

  const missing = pairs.flatMap(({ original, own }): Secret | [] => {
    if (own) return [];
    const [{ name, annotations }, content] = [original.metadata, annotationOf(original, "issued")];
    const ofUser = {
      name,
      namespace: state.namespace,
      annotations: { ...annotations, [annotationKeys.copied]: "true" },
    };
    return { ...original, metadata: content ? secretTarget(state, name, undefined, content).metadata : ofUser };
  });
  if (missing.length > 0) {
    const subjects = missing.map((object) => ({ resource: secrets, object }));
    return { kind: "create", subjects, ...about(reason, "copy the primary's Secrets", missing) };
  }
  const edits = pairs.flatMap(({ original, own }) => {
    if (!own || !isCopy(own) || isDeepStrictEqual(own.data, original.data)) return [];
    const patch = {
      metadata: { resourceVersion: own.metadata.resourceVersion },
      data: replacing(own.data, original.data),
    };
    return { resource: secrets, object: own, patch };
  });
  const changed = edits.map(({ object }) => object);
  return edits.length > 0
    ? { kind: "patch", edits, ...about(reason, "update from the primary the Secrets", changed) }
    : undefined;
}

/** The name of the primary's copy, once this site's Secrets and its EtcdUsers' match it. */
export function heldCopy(state: ClusterState): string | undefined {
  const isBehind = state.admissions?.some(
    ({ name, ofPrimary, user, permissions }) => ofPrimary && permissions.length > 0 && user.status?.username !== name,
  );
  return isBehind || copySecrets(state) ? undefined : state.sites?.view?.copy?.name;
}

/** The new primary would set its own passwords, and so lock the clients out. */
function differingPassword(state: ClusterState): string | undefined {
  const { auth } = state.spec;
  const named = [
    { passwordSecret: auth?.rootPasswordSecret, passwordKey: auth?.rootPasswordKey },
    ...(auth?.users ?? []),
  ];
  const differing = pairsOf(state).find(({ original, own }) =>
    named.some(({ passwordSecret: name, passwordKey: key }) => {
      if (!own || isCopy(own) || name !== own.metadata.name) return false;
      return !isDeepStrictEqual(passwordIn(own, "", name, key), passwordIn(original, "", name, key));
    }),
  );
  return differing && `Secret ${differing.original.metadata.name} has another password than at the primary`;
}

function differenceFrom(state: ClusterState, { cluster }: ClusterCopy, { site }: Standing): string | undefined {
  const { name, spec, target } = state;
  const parsed = parseSpec(clusterSpec, cluster.spec);
  if (!parsed.ok) return `this operator cannot read the primary's spec: ${parsed.problem}`;
  const theirs = parsed.value;
  const differs = (property: (spec: typeof theirs) => unknown) => Boolean(property(spec)) !== Boolean(property(theirs));
  if (cluster.metadata.name !== name) return `the primary's EtcdCluster is named ${cluster.metadata.name}`;
  if ([hasClientTls, hasClientCertAuth, ({ TLS }: typeof theirs) => TLS?.auto].some(differs))
    return "spec.TLS differs from the primary's";
  if (differs(wantsAuth)) return "spec.auth differs from the primary's";
  if (minorOf(target) < minorOf(site))
    return `etcd ${target.version} cannot read the data of the primary's ${site.version}`;
  return differingPassword(state);
}

const firstHeard = ({ since, heard }: HeardReport) => since ?? heard;

function namesake({ sites }: ClusterState, { self, live, ofPrimary }: Standing): HeardReport | undefined {
  const own = sites?.view?.own;
  const isEarlier = (other: HeardReport) =>
    other === ofPrimary ||
    !own ||
    firstHeard(other) < firstHeard(own) ||
    (firstHeard(other) === firstHeard(own) && other.id < own.id);
  return live.find((other) => other.name === self.name && isEarlier(other));
}

/** Says why this site could not become the primary, even if a person asked for it. */
export function obstacleOf(state: ClusterState, standing: Standing): Explanation | undefined {
  const { spec, sites, forbidden, accessProblem, operatorImage } = state;
  const { last, site } = standing;
  const { view, problem } = sites ?? {};
  if (problem || !view)
    return problem ?? { reason: "JoiningSites", message: "reading from the store which site is the primary" };
  const other = namesake(state, standing);
  if (other) return explained("SiteNameTaken", `the EtcdCluster at ${other.id} is already the site ${site.name}`);
  if (view.copyProblem) return view.copyProblem;
  if (last?.kind === "End")
    return {
      reason: "SiteConflict",
      message: `${last.primary.name} has dropped spec.site, and goes on alone; delete this EtcdCluster, or put spec.site back there`,
    };
  if (!last && view.hasSnapshots) {
    const cure = "set spec.site there first or, if that cluster is gone, use kubectl etcd recreate";
    return { reason: "NothingStored", message: `the path holds the backups of a cluster that is no site; ${cure}` };
  }
  if (!last) return explained("NothingStored", "no site is the primary yet");
  if (!view.copy || !site.newestData)
    return explained("NothingStored", `${last.primary.name} has not stored its data and Secrets yet`);
  const difference = differenceFrom(state, view.copy.contents, standing);
  if (difference) return explained("SiteDiffers", difference);
  if (spec.paused) return { reason: "Paused", message: "spec.paused is set" };
  if (spec.hibernated) return { reason: "Hibernated", message: "spec.hibernated is set" };
  if (!operatorImage)
    return {
      reason: "StandbyUnable",
      message: "the operator does not know its own image; start it with --operator-image",
    };
  return forbidden ?? refusedEdit(state) ?? accessProblem;
}

/** Says what keeps a switchover from beginning, though a failover is still better than none. */
export function doubtOf(state: ClusterState): Explanation | undefined {
  const rehearsal = state.sites?.backup?.status?.verification?.last;
  if (rehearsal?.succeeded === false)
    return explained("RehearsalFailed", `the last rehearsal failed: ${rehearsal.reason}`);
  const shared = new Set(state.admissions?.flatMap(({ user, ofPrimary }) => (ofPrimary ? keyOf(user.metadata) : [])));
  const missing = Object.keys(copyOf(state)?.logins ?? {}).filter((user) => !shared.has(user));
  const more = missing.length > 3 ? ` and ${missing.length - 3} more` : "";
  return missing.length > 0
    ? explained("UsersDiffer", `this site lacks the EtcdUsers ${missing.slice(0, 3).join(", ")}${more}`)
    : undefined;
}
