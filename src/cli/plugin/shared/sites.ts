/** Describes what a standby site knows of the primary. */
import type { SiteStatus } from "../../../api/site.ts";
import { ago, counted } from "../../output.ts";

export function describeStandby({ primary = "the primary", primaryHeard, newestData }: SiteStatus): string {
  const data = newestData
    ? `The newest stored write is revision ${newestData.revision}, from ${ago(newestData.date)}`
    : "The store holds no data";
  return `${data}, and ${primary} ${primaryHeard ? `last reported ${ago(primaryHeard)}` : "has no report in the store"}`;
}

export function possibleLoss({ primaryRevision = 0, primaryHeard, newestData }: SiteStatus): string {
  const unstored = primaryRevision - (newestData?.revision ?? 0);
  if (unstored > 0) return `At least ${counted(unstored, "later revision")} will be lost, and any after that report.`;
  const since = [primaryRevision ? primaryHeard : undefined, newestData?.date].flatMap((date) => date ?? []);
  const [latest] = since.sort((a, b) => Date.parse(b) - Date.parse(a));
  return `Writes after that revision will be lost. None is known, but any since about ${latest} would not be.`;
}
