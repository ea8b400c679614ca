/** Several Kubernetes clusters run the same EtcdCluster, and share only the store of its backup. One of them serves. */
import * as z from "zod";
import { optional, type Rule } from "./kind.ts";

export const siteName = z
  .string()
  .max(32)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "use at most 32 lower-case letters, digits and dashes");

export const sitePolicy = z
  .object({
    name: siteName.describe("This site's name. It is the only value that differs between the sites."),
    primary: siteName.describe("The site that is to serve. Change it at both sites to switch over."),
    backupName: z
      .string()
      .min(1)
      .max(253)
      .describe(
        "The EtcdBackup whose path the sites share. It must be continuous and encrypted, with `includeCluster`.",
      ),
  })
  .describe("Makes the cluster one of several sites. The primary serves, and a standby can take its place.");

export const siteRules = {
  claims: {
    rule: "!has(self.site) || has(self.pod) && has(self.pod.persistentVolumeClaimSpec)",
    message: "site needs pod.persistentVolumeClaimSpec, because a switchover stops the members before it is final",
  },
  import: {
    rule: "!has(self.site) || !has(self.__import__)",
    message: "finish the import and remove spec.import before you set site",
  },
} satisfies Record<string, Rule>;

/** What Pods and PVCs carry too, so that a cluster that has lost its status still knows whether it may serve. */
export const siteMembership = z.object({
  name: z.string().describe("This site's name."),
  backupName: z.string().describe("The EtcdBackup whose path the sites share."),
  group: optional.string("A random ID that tells these sites from those of any other cluster."),
  term: optional.int("Rises with each change of primary. It is set while this site holds the data of that term."),
});

const preload = z
  .object({
    id: z.string().describe("Names this attempt."),
    sequence: z.int().describe("The number of the handover's record."),
    since: z.string().describe("When it began."),
    authRevision: z.string().describe("The state of the users and roles at that time."),
    member: z.string().describe("The member whose database is compared with how it was at that time."),
    size: z.int().describe("The size of its file then, in bytes."),
    revision: z.int().describe("Its revision then."),
    written: z.int().describe("The bytes that had been put since it started."),
    snapshot: optional.string("The snapshot's path, once it is stored."),
    window: optional.string("The window of the continuous backup that the snapshot belongs to."),
  })
  .describe("The snapshot that a standby restores ahead of a switchover, while this site still serves.");
export type Preload = z.infer<typeof preload>;

const handover = z
  .object({
    id: z.string().describe("Names this attempt."),
    to: z.string().describe("The site that is to take over."),
    sequence: z.int().describe("The number of the record that will make it final."),
    since: z.string().describe("When it began."),
    fenced: optional.boolean("Whether etcd refuses writes, so that the last snapshot can be taken."),
    authRevision: optional.string("The state of the users and roles when it began. They must not change."),
    preloaded: optional.boolean("Whether the standby has restored a snapshot, and needs only what has changed since."),
    leasesStored: optional.boolean("Whether the leases are stored for that."),
    snapshot: optional.string("The path of the last snapshot, once the store has every write."),
    revision: optional.int("The revision of the last write."),
  })
  .describe("The switchover that this site, as the primary, has begun.");
export type Handover = z.infer<typeof handover>;

export const siteStatus = siteMembership
  .extend({
    primary: optional.string("The primary, as the store last said."),
    primaryTerm: optional.int("The primary's term."),
    primaryHeard: optional.string("At a standby, when the primary last reported. It does so even while it is idle."),
    primaryRevision: optional.int("The primary's revision at that time. It is absent if it did not serve."),
    newestData: z
      .object({
        revision: z.int().describe("Its revision."),
        date: z.string().describe("When the primary's backup saw it."),
      })
      .optional()
      .describe("At a standby, the last write that the store holds."),
    version: optional.string("At a standby, the primary's etcd release."),
    preload: preload.optional(),
    handover: handover.optional(),
    failedHandover: z
      .object({ date: z.string().describe("When it was given up."), reason: z.string().describe("Why.") })
      .optional()
      .describe("The last switchover that this site gave up."),
    replaced: z
      .object({
        since: z.string().describe("When this site found out."),
        planned: optional.boolean("Whether it handed over, so that no write is missing at the new primary."),
        revision: optional.int("The last revision that it wrote, once etcd refuses writes."),
        outcome: optional.string("What became of the writes that only it had."),
      })
      .optional()
      .describe("Set once another site has taken this one's place, and until this one is the primary again."),
  })
  .describe("This site, and what it knows of the others.");
export type SiteStatus = z.infer<typeof siteStatus>;

/** A site has no cluster ID unless it has data. */
export const isStandby = (status: { site?: SiteStatus; clusterID?: string } | undefined) =>
  status?.site !== undefined && !status.clusterID;

/** The value of the `promote` annotation. It fits one object and one term, so no copy of a manifest can repeat it. */
export const promotionValue = (uid: string | undefined, { primaryTerm }: SiteStatus) => `${uid}/${primaryTerm}`;

/** A site that has not reported for this long counts as silent. It reports several times as often. */
export const silentAfter = 45_000;
