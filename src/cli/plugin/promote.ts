/** `kubectl etcd promote`: makes a standby site the primary, when the primary cannot hand over. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { outcomeOf } from "../../api/rebuild.ts";
import { isStandby, promotionValue } from "../../api/site.ts";
import { annotationKeys } from "../../resources/cluster/annotations.ts";
import { clusters } from "../../resources/kinds.ts";
import { confirm } from "../output.ts";
import { annotate, type Cluster, findCluster, RequestFailed, rereadCluster } from "./shared/clusters.ts";
import { describePlace, openSession } from "./shared/session.ts";
import { describeStandby, possibleLoss } from "./shared/sites.ts";
import { followCluster, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

/** These keep a switchover from beginning, but are no reason to stay down. */
const mereDoubts = ["RehearsalFailed", "ReleaseDiffers", "UsersDiffer"];

export function reasonNotToPromote({ name, status }: Cluster, force = false): string | undefined {
  const { site } = status;
  const [primary, promotable] = [conditionOf(status, "Primary"), conditionOf(status, "Promotable")];
  if (!site) return `"${name}" has no spec.site; for a cluster that has lost quorum, use kubectl etcd recover`;
  if (primary?.status === "True") return `this site, ${site.name}, is the primary already; check kubectl's context`;
  if (!isStandby(status) || (promotable?.status !== "True" && !mereDoubts.includes(promotable?.reason ?? "")))
    return `${site.name} cannot be promoted now: ${promotable?.message ?? "no operator has looked at it"}`;
  if (force || primary?.reason === "PrimarySilent" || site.primary === site.name) return undefined;
  // A report can be seconds old, so a primary that was not serving then may be serving now.
  const was = site.primaryRevision === undefined ? "may be serving again since" : "was serving when";
  const cure = `To lose nothing, set spec.site.primary to ${site.name} at both sites. If it has only just failed, wait a minute or pass --force`;
  return `the primary, ${site.primary}, ${was} it last reported, at ${site.primaryHeard}. ${cure}`;
}

function outcomeSince(before: Cluster, { name, status }: Cluster): string | undefined {
  const [last] = status.rebuilds ?? [];
  const fresh = last && last.id !== before.status.rebuilds?.[0]?.id ? last : undefined;
  if (fresh?.failure && !fresh.badSnapshot && !fresh.soundUpTo)
    throw new RequestFailed(`${outcomeOf(fresh)}. The operator will try again`);
  if (!fresh || fresh.failure || status.rebuild || conditionOf(status, "Available")?.status !== "True")
    return undefined;
  const next = `Send the clients here, and set spec.site.primary to ${status.site?.name} in the manifests of both sites`;
  return `${name} is the primary: ${outcomeOf(fresh)}. ${next}.`;
}

async function promote(name: string, flags: WaitFlags & { yes?: boolean; force?: boolean }, command: Command) {
  const session = await openSession(command);
  function check(cluster: Cluster) {
    const [reason, { site }] = [reasonNotToPromote(cluster, flags.force), cluster.status];
    if (reason || !site) throw new Error(reason);
    return { cluster, site };
  }
  const { cluster, site } = check(await findCluster(session, name));
  const doubt = conditionOf(cluster.status, "Promotable");
  const consequence = [
    `This makes ${describePlace(session, name)}, the site ${site.name}, the primary in place of ${site.primary}.`,
    `${describeStandby(site)}.`,
    possibleLoss(site),
    ...(doubt?.status === "True" ? [] : [`Note that ${doubt?.message}.`]),
    `If ${site.primary} still runs, it takes writes until its operator can read the store, and those are lost too.`,
  ];
  await confirm(name, consequence, flags.yes);
  // Check again, because the prompt may have been open for a long time. The value names the term that was confirmed.
  const { object } = check(await rereadCluster(session, cluster)).cluster;
  const value = promotionValue(cluster.object.metadata.uid, site);
  await followCluster(session, flags, {
    object: await annotate(session, clusters, object, { [annotationKeys.promote]: value }),
    made: `${name}: promotion requested`,
    work: "promotion",
    outcomeIn: (now) => outcomeSince(cluster, now),
  });
}

export const promoteCommand = () =>
  withWaitFlags(new Command("promote"))
    .description("make a standby site the primary, when the primary is gone")
    .argument("<cluster>")
    .option("--force", "go ahead although the primary still reports to the store")
    .option("-y, --yes", "do not ask")
    .action(promote);
