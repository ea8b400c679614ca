/** Compares the hashes of the members' data, to detect corruption. It changes nothing. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import { isCompacted } from "../../../etcd/errors.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import type { HashGroups, ComparedMember } from "../model/jobs.ts";

function groupMembersBy(members: ComparedMember[], keys: unknown[]): HashGroups {
  const groups = Map.groupBy(members, (_, index) => keys[index]);
  return [...groups.values()].map((group) => group.map(({ name }) => name));
}

async function compareOnce(etcd: EtcdAdmin, members: ComparedMember[]): Promise<HashGroups | undefined> {
  const ofEach = <T>(ask: (at: Endpoint) => Promise<T>) => Promise.all(members.map(({ endpoint }) => ask(endpoint)));
  const revisionsNow = () => ofEach(async (at) => (await etcd.status(at)).revision);

  // After a linearizable read, a sound member has reached every revision seen before it. Compare revisions first,
  // because a member that lost writes would still hash the same.
  const reached = Math.max(...(await revisionsNow()));
  if ((await ofEach((at) => etcd.hasQuorum(at))).includes(false)) return undefined;
  const revisions = await revisionsNow();
  const behind = revisions.map((revision) => revision < reached);
  if (behind.includes(true)) return behind.includes(false) ? groupMembersBy(members, behind) : undefined;

  // An idle cluster is soon compacted at its newest revision. If that is requested by number, etcd refuses or returns a
  // cached hash, so first ask without a revision.
  const idle = revisions.every((revision) => revision === reached);
  for (const revision of idle ? [undefined, reached] : [reached]) {
    const hashes = await ofEach((at) => etcd.hash(at, revision));
    if (new Set(hashes.map((each) => `${each.revision} ${each.compactRevision}`)).size > 1) continue;
    return groupMembersBy(
      members,
      hashes.map(({ hash }) => hash),
    );
  }
  return undefined;
}

/** A compaction under way can make sound members differ, so a mismatch counts only when it is seen twice in a row. */
export async function compareHashes(etcd: EtcdAdmin, members: ComparedMember[], pause: () => Promise<unknown>) {
  let before: HashGroups | undefined;
  for (let attempts = 0; attempts < 4; attempts++) {
    if (attempts > 0) await pause();
    const groups = await compareOnce(etcd, members).catch((error: unknown) =>
      isCompacted(error) ? undefined : Promise.reject(error),
    );
    if (groups && (groups.length === 1 || JSON.stringify(groups) === JSON.stringify(before))) return groups;
    before = groups;
  }
  throw new Error("the members were never at the same revision and compact revision");
}
