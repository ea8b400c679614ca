/** Reads what a site needs, and keeps `status.site`: who this site is, and what it takes over from the primary. */
import { parseJson, timestamp } from "../../../../api/kind.ts";
import { siteMembership, type SiteStatus } from "../../../../api/site.ts";
import { supports } from "../../../../etcd/versions.ts";
import type { EtcdAdmin } from "../../../../etcd/admin.ts";
import { keyOf, secrets } from "../../../../framework/index.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { ledgerName } from "../../../../resources/cluster/auth-ledger.ts";
import { secretNames } from "../../../../resources/cluster/included.ts";
import { backups } from "../../../../resources/kinds.ts";
import { type Admission, mayShare } from "../../../../resources/users/admission.ts";
import type { ClusterCopy } from "../../../../snapshots/formats/cluster-copy.ts";
import { isSameSite } from "../../../../snapshots/sites/records.ts";
import { podsOf } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";
import type { ProcedureContext } from "../../model/procedure.ts";
import type { Assessed } from "../../model/state.ts";
import { targetOf } from "../../rules/edits/version.ts";
import { hasData, isToStart, type Standing, standingOf } from "./standing.ts";

/** A status that has the cluster ID and no `site` was written when the cluster left the other sites. */
function membershipOnData(observation: Observation) {
  const { stored, record, members } = observation;
  if (stored.clusterID && !stored.site) return undefined;
  const holders = [...members.flatMap(({ claim }) => claim ?? []), ...podsOf(observation).map(({ object }) => object)];
  const found = holders
    .filter((holder) => hasData(observation) && annotationOf(holder, "clusterID") === record.clusterID)
    .flatMap((holder) => parseJson(siteMembership, annotationOf(holder, "site")) ?? []);
  return found.sort((a, b) => (b.term ?? 0) - (a.term ?? 0))[0];
}

/** Once a site has met others, it outlasts `spec.site`, and the site that has the data keeps its name. */
function siteOf(observation: Observation): SiteStatus | undefined {
  const { spec, stored } = observation;
  const known = stored.site?.term ? stored.site : (membershipOnData(observation) ?? stored.site);
  if (!spec.site) return known?.term || (stored.site?.primary && !hasData(observation)) ? known : undefined;
  return { ...known, name: known?.term ? known.name : spec.site.name, backupName: spec.site.backupName };
}

/** Of the primary's Secrets, a standby takes only those that its own spec names. */
export function secretsToCopy({ name, spec }: Observation, copy: ClusterCopy | undefined) {
  const wanted = [...secretNames(name, spec, { passwordLogin: true }), ledgerName(name)];
  return copy?.secrets.filter(({ metadata }) => wanted.includes(metadata.name)) ?? [];
}

async function readForHandover(etcd: EtcdAdmin, { spec, quorum, voters }: Observation, site: SiteStatus) {
  const { endpoint, version = "" } = quorum?.answer ?? {};
  const isLeaving = site.handover !== undefined || (spec.site && spec.site.primary !== site.name);
  if (!endpoint || !isLeaving || !supports(version, "authStatus")) return {};
  const counting = site.preload ? voters.find(({ name }) => name === site.preload?.member) : quorum;
  const at = site.handover ? undefined : counting?.answer?.endpoint;
  const [authRevision, space] = await Promise.all([
    etcd.authRevision(endpoint).catch(() => undefined),
    at && etcd.space(at).catch(() => undefined),
  ]);
  return { authRevision, written: space && (space.written ?? 0) };
}

export async function observeSite({ client, etcd, sites }: ProcedureContext, observation: Observation) {
  const { namespace, cluster } = observation;
  const site = siteOf(observation);
  if (!site || !sites) return {};
  const contact = sites.contact(cluster.metadata);
  const copied = hasData(observation) ? [] : secretsToCopy(observation, contact.view?.copy?.contents);
  const [backup, own, ofEtcd] = await Promise.all([
    client.get(backups, { namespace, name: site.backupName }),
    Promise.all(copied.map(({ metadata: { name } }) => client.get(secrets, { namespace, name }))),
    readForHandover(etcd, observation, site),
  ]);
  return { sites: { ...contact, ...ofEtcd, backup, secrets: own.filter((secret) => secret !== undefined) } };
}

/** A site without data keeps its term only to start a new cluster, or while the restore that it was given is under way. */
function hasLostTerm(state: Assessed, standing: Standing): boolean {
  const { site, self, last, isForeign } = standing;
  if (!site.term || hasData(state) || state.stored.rebuild) return false;
  return (
    isForeign ||
    (last !== undefined && (last.kind !== "Claim" || last.term !== site.term || !isSameSite(last.primary, self)))
  );
}

function newsFor(state: Assessed, standing: Standing): Partial<SiteStatus> {
  const { last, ofPrimary, site } = standing;
  // The backup of a site with data writes only while `primary` is set.
  const log = last && { primary: standing.isCopy ? undefined : last.primary.name, primaryTerm: last.term };
  if (hasData(state))
    return { ...log, primaryHeard: undefined, primaryRevision: undefined, newestData: undefined, version: undefined };
  const { continuous, etcdRevision: revision, lastSuccessDate: date } = state.sites?.backup?.status ?? {};
  const snapshot = revision && date ? { revision, date } : undefined;
  const changes = continuous?.windows?.[0]?.to;
  const heard = last && {
    primaryHeard: ofPrimary && timestamp(ofPrimary.heard),
    primaryRevision: ofPrimary?.data?.revision,
  };
  // The report of a primary that has handed over soon says nothing about its data any more.
  const release = (isToStart(state, standing) ? undefined : ofPrimary?.data?.release) ?? site.version;
  return {
    ...log,
    ...heard,
    newestData: changes && changes.revision >= (revision ?? 0) ? changes : snapshot,
    version: release ?? state.sites?.backup?.status?.etcdVersion,
  };
}

/** The primary keeps the defaults that it was created with, and its data and its clients rely on them. */
function inheritedDefaults({ stored, sites }: Assessed) {
  const defaults = sites?.view?.copy?.contents.defaults;
  const { compacts, defaultQuota, grownQuota, defaultRequests } = stored;
  if (!defaults) return { compacts, defaultQuota, grownQuota, defaultRequests };
  const raised = (stored.rebuild && defaultQuota) || 0;
  return {
    compacts: defaults.compacts || undefined,
    defaultQuota: defaults.quota && Math.max(defaults.quota, raised),
    grownQuota: defaults.grownQuota,
    defaultRequests: defaults.requests,
  };
}

function withLoginOfPrimary(admission: Admission, logins: ClusterCopy["logins"] = {}): Admission {
  const { username = "", password } = logins[keyOf(admission.user.metadata)] ?? {};
  const isSame = mayShare(admission.user, username) && admission.hasPassword === (password !== undefined);
  return isSame ? { ...admission, name: username, ofPrimary: { password } } : admission;
}

export function assessSite(state: Assessed): Partial<Assessed> | undefined {
  const { spec, images, admissions, sites, stored } = state;
  const known = siteOf(state);
  if (!known) return undefined;
  const kept = hasLostTerm(state, standingOf(state, known)) ? { ...known, term: undefined, group: undefined } : known;
  const site = { ...kept, ...newsFor(state, standingOf(state, kept)) };
  const isCopying = !hasData(state) && site.version && (!site.term || stored.rebuild?.takeover);
  if (!isCopying) return { record: { ...state.record, site } };
  return {
    record: { ...state.record, ...inheritedDefaults(state), site },
    target: targetOf(spec, {}, [], { ...images, etcdVersion: site.version }),
    admissions: admissions?.map((each) => withLoginOfPrimary(each, sites?.view?.copy?.contents.logins)),
  };
}
