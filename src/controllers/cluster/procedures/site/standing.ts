/** Works out where this site stands among the others, from its own record and from what the store last said. */
import { conditionOf } from "../../../../api/kind.ts";
import type { Reason } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { SiteStatus } from "../../../../api/site.ts";
import { type HeardReport, isLive } from "../../../../snapshots/sites/folder.ts";
import { isSameSite, type Site, type SiteRecord } from "../../../../snapshots/sites/records.ts";
import type { Observation } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, type Step, wait } from "../../model/steps.ts";

/** A state that has `record.site`, with what most rules need of it. */
export interface Standing {
  site: SiteStatus;
  self: Site;
  /** The last record, unless it is another cluster's. */
  last?: SiteRecord;
  /** Whether the store has the records of another cluster. */
  isForeign: boolean;
  /** Whether this is a copy of the primary with its PVCs, in another Kubernetes cluster. */
  isCopy: boolean;
  /** Whether the store could be read and written just now. */
  isInTouch: boolean;
  /** The site that the spec names as the primary. A spec that is meant for another site names none. */
  wants?: string;
  /** The other sites that have reported lately. */
  live: HeardReport[];
  /** The last report of the primary, if that is another site. */
  ofPrimary?: HeardReport;
}

export function standingOf({ cluster, spec, sites }: Observation, site: SiteStatus): Standing {
  const { id = "", view, problem } = sites ?? {};
  const isForeign = Boolean(site.term && view?.last && view.last.group !== site.group);
  const last = isForeign ? undefined : view?.last;
  const others = view?.others ?? [];
  const ofPrimary = last && others.find((each) => isSameSite(each, last.primary));
  // If the UID is the same, it is only the ID that has changed, with the CA of the API server.
  const isCopy = last?.term === site.term && ofPrimary !== undefined && ofPrimary.uid !== cluster.metadata.uid;
  return {
    site,
    isCopy,
    self: { name: site.name, id },
    last,
    isForeign,
    isInTouch: view !== undefined && !problem,
    wants: spec.site?.name === site.name ? spec.site.primary : undefined,
    live: others.filter(isLive),
    ofPrimary,
  };
}

export type SiteRule = (state: ClusterState, standing: Standing) => Decision | Decision[] | undefined;

export const hasData = ({ record }: Observation) => Boolean(record.clusterID ?? record.founding ?? record.adopted);

export const isReplaced = ({ site, last, isCopy }: Standing) =>
  site.term !== undefined && (site.replaced !== undefined || isCopy || (last?.term ?? 0) > site.term);

/** Whether the store has made this site the primary, and no client has been served in that term yet. */
export function isToStart({ stored }: Observation, { self, last }: Standing): boolean {
  if (!last || !isSameSite(last.primary, self)) return false;
  const attempts = [stored.rebuild, ...(stored.rebuilds ?? []).filter(({ failure }) => failure)];
  return last.kind === "Start"
    ? attempts.some((rebuild) => rebuild?.id === last.rebuild)
    : last.kind === "Handover" || last.kind === "Promotion";
}

/**
 * After a failover, manifests that nobody has edited still name the old primary. That must not undo the failover, so the
 * site's wish counts only once its spec has named another. It goes by name, since the site may have been built anew.
 */
export const wishPredatesFailover = (last: SiteRecord, report: HeardReport | undefined) =>
  report !== undefined && last.deposed?.name === report.name && (report.yielded ?? 0) < last.term;

export const takeoverBy = ({ snapshot, term }: SiteRecord): Pick<Rebuild, "takeover" | "term"> => ({
  takeover: snapshot ? "Switchover" : "Failover",
  term,
});

/** The numbers of the alarms that keep writes out. They are known only while there is quorum. */
export const fencesOf = ({ quorum }: Observation) => quorum?.answer?.fences ?? [];

export const highestRevision = ({ voters }: Observation) =>
  Math.max(...voters.map(({ answer }) => answer?.revision ?? 0));

/** The last revision that the backup has stored in this window. */
export const storedRevision = ({ sites }: Observation, window: string | undefined) =>
  sites?.backup?.status?.continuous?.windows?.find(({ id }) => id === window)?.to.revision ?? 0;

export const backupIs = ({ sites }: Observation, type: string) =>
  conditionOf(sites?.backup?.status, type)?.status === "True";

export const noteSite = ({ site }: Standing, change: Partial<SiteStatus>, reason: Reason, message: string): Step => ({
  kind: "record",
  change: { site: { ...site, ...change } },
  reason,
  message,
});

/** The job that writes the record wakes the controller when it has read the store again. */
export function append(
  { sites, cluster }: ClusterState,
  record: SiteRecord,
  reason: Reason,
  message: string,
): Decision {
  if (sites?.problem) return wait(reason, `waiting for the store, to ${message}: ${sites.problem.message}`);
  if (sites?.isAppending) return wait(reason, `waiting for the store, to ${message}`);
  return { kind: "appendSiteRecord", cluster: cluster.metadata, record, reason, message };
}
