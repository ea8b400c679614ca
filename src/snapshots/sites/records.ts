/** What the sites of one cluster keep in the store beside its backup, as docs/formats.md specifies it. */
import { hash } from "node:crypto";
import * as z from "zod";
import { siteName } from "../../api/site.ts";

/** `id` says where a site runs. Unlike a UID, it stays the same when the EtcdCluster is created again. */
const site = z.object({ name: siteName, id: z.string().max(512) });
export type Site = z.infer<typeof site>;

export const isSameSite = (a: Site | undefined, b: Site | undefined) => a?.name === b?.name && a?.id === b?.id;

/** What follows the backup's path in a snapshot's name. */
const snapshot = z.string().regex(/^_v\d+_[-:\d]+$/);

/**
 * The records form a log, and the last one says which site may serve. Each is written only if its number is still free,
 * so of two sites that act on the same record, one fails. A record repeats what the earlier ones of its term have said.
 */
export const siteRecord = z.object({
  version: z.literal(1),
  sequence: z.int().min(1),
  /**
   * `Claim`, `Handover` and `Promotion` begin a term. `Start` says that the new primary has the data and is about to
   * serve. `Cancel` takes the number of a handover that is not to be. `End` says that the primary has dropped `site`.
   */
  kind: z.enum(["Claim", "Handover", "Promotion", "Start", "Cancel", "End"]),
  group: z.string().max(64),
  /** The number of the record that began the term. */
  term: z.int().min(1),
  primary: site,
  /** The term that a handover or a promotion has ended. */
  previous: z.int().optional(),
  /** The primary that a promotion has replaced. */
  deposed: site.optional(),
  /** For a handover: the last snapshot. */
  snapshot: snapshot.optional(),
  /** Set if writes went on after that snapshot: the window that holds them, and the name of the list of leases. */
  catchUp: z
    .object({ window: z.string().regex(/^[-0-9a-f]{1,40}$/), leases: z.string().regex(/^leases_[-0-9a-z]{1,64}$/) })
    .optional(),
  lineage: z.string().max(64).optional(),
  /** The last revision that the term began with. */
  revision: z.int().optional(),
  /** For a start: the ID of the rebuild. */
  rebuild: z.string().max(64).optional(),
});
export type SiteRecord = z.infer<typeof siteRecord>;

/** Each site writes its report again every few seconds. No report decides who may serve. */
export const siteReport = site.extend({
  version: z.literal(1),
  /** The EtcdCluster's UID. */
  uid: z.string().max(64).optional(),
  /** When the site first reported, in milliseconds by the store's clock. */
  since: z.number().optional(),
  /** The site that its spec names as the primary. */
  wants: siteName.optional(),
  /** The last term in which its spec named another site. */
  yielded: z.int().optional(),
  /** Set by the site that holds a term's data. The revision is absent while it has no quorum. */
  data: z
    .object({
      term: z.int(),
      revision: z.int().optional(),
      size: z.int().optional(),
      release: z.string().max(80).optional(),
    })
    .optional(),
  /** Why a standby could not take over. */
  obstacle: z.string().max(2048).optional(),
  /** The name of the primary's copy of the cluster that a standby holds. */
  copy: z.string().max(128).optional(),
  /** The number of the handover that a standby's Pods are waiting for. */
  awaits: z.int().optional(),
  /** Set by a standby that wants to restore a snapshot before the primary stops. */
  preloads: z.boolean().optional(),
  /** The snapshot that the primary has stored for that, and the number of the handover. */
  offer: z.object({ snapshot, sequence: z.int() }).optional(),
  /** The snapshot that the standby has restored. */
  holds: snapshot.optional(),
});
export type SiteReport = z.infer<typeof siteReport>;

export const sitesFolder = (base: string) => `${base}_sites/`;

const padded = (number: number) => String(number).padStart(10, "0");

/** The names within the folder. Those of records and of copies sort from the oldest to the newest. */
export const recordName = (sequence: number) => `record_${padded(sequence)}`;
export const reportName = ({ name, id }: Site) => `report_${name}_${hash("sha256", id).slice(0, 12)}`;
export const copyName = (term: number, count: number, digest: string) =>
  `cluster_${padded(term)}_${padded(count)}_${digest}`;

export const leasesName = (handover: string) => `leases_${handover}`;

export const isRecordName = (name: string) => /^record_\d{10}$/.test(name);
export const isReportName = (name: string) => /^report_[-a-z0-9]+_[0-9a-f]{12}$/.test(name);

export function parseCopyName(name: string | undefined) {
  const [, term, count, digest] = /^cluster_(\d{10})_(\d{10})_([0-9a-f]+)$/.exec(name ?? "") ?? [];
  return digest ? { term: Number(term), count: Number(count), digest } : undefined;
}
