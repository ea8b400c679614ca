/** One exchange with the store that the sites share: it reports, reads, and passes the primary's Secrets on. */
import { backupSpec, wantsEncryption } from "../../../api/backup.ts";
import { parseSpec } from "../../../api/kind.ts";
import { ExplainedError, explained, type Explanation } from "../../../api/reasons.ts";
import { keyOf, messageOf, type ObjectRef } from "../../../framework/index.ts";
import { ledgerName } from "../../../resources/cluster/auth-ledger.ts";
import { keyedDigest, readIncluded } from "../../../resources/cluster/included.ts";
import { backups } from "../../../resources/kinds.ts";
import { openDestination, readKeys, type StorageAccess } from "../../../resources/storage/access.ts";
import { destinationOf } from "../../../resources/storage/destination.ts";
import { type Admission, revisionOfUser } from "../../../resources/users/admission.ts";
import type { ClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";
import { packer } from "../../../snapshots/formats/compress-encrypt.ts";
import type { Keys } from "../../../snapshots/formats/encryption-keys.ts";
import { type FolderContents, SitesFolder } from "../../../snapshots/sites/folder.ts";
import type { SiteRecord } from "../../../snapshots/sites/records.ts";
import { StorageError } from "../../../stores/error.ts";
import type { SiteLinks, SiteOrder, SiteView } from "../model/sites.ts";
import { readUserPasswords } from "../observe/users.ts";

export const siteIDOf = ({ kubernetesID }: StorageAccess, cluster: ObjectRef) => `${kubernetesID}/${keyOf(cluster)}`;

export const problemOf = (error: unknown): Explanation => ({
  reason: error instanceof ExplainedError || error instanceof StorageError ? error.reason : "StoreUnreachable",
  message: messageOf(error),
});

/** The EtcdUsers' passwords, each with the version of its user that it was read for. */
export type PasswordCache = Map<string, { version: string; password?: string }>;

function unfit(problem: string) {
  const { reason, message } = explained("SiteBackupUnfit", problem);
  return new ExplainedError(reason, message);
}

/** A backup that lacks something still leads to the records, so that a site always learns that it was replaced. */
export async function openSites(access: StorageAccess, cluster: ObjectRef, backupName: string, signal: AbortSignal) {
  const { namespace = "" } = cluster;
  const subject = `EtcdBackup "${backupName}"`;
  const backup = await access.client.get(backups, { namespace, name: backupName });
  if (!backup) throw new StorageError("BackupNotFound", `${subject}, which spec.site names, does not exist; apply it`);
  const parsed = parseSpec(backupSpec, backup.spec);
  if (!parsed.ok) throw unfit(`${subject} is invalid: ${parsed.problem}`);
  const spec = parsed.value;
  if (spec.etcdCluster?.name !== cluster.name) throw unfit(`${subject} does not name this EtcdCluster`);
  if (spec.storageType === "Volume") throw unfit(`${subject} writes to a volume`);
  const destination = destinationOf(spec.storageType, spec);
  const store = await openDestination(access, namespace, destination, signal);
  return {
    folder: new SitesFolder(store, destination.key),
    async keys(): Promise<Keys> {
      const isFit = spec.continuous && spec.includeCluster && wantsEncryption(spec);
      const keys = isFit && (await readKeys(access.client, namespace, spec.encryption?.secret));
      if (!keys) throw unfit(`${subject} lacks continuous, encryption or includeCluster`);
      return keys;
    },
    async hasSnapshots() {
      for await (const _ of store.list(`${destination.key}_v`, 1)) return true;
      return false;
    },
    [Symbol.dispose]: () => store.close(),
  };
}
export type OpenSites = Awaited<ReturnType<typeof openSites>>;

export const leaseStorer =
  (access: StorageAccess, timeout: number): SiteLinks["storeLeases"] =>
  async (cluster, { backupName, name, leases }) => {
    using sites = await openSites(access, cluster, backupName, AbortSignal.timeout(timeout));
    await sites.folder.storeLeases(name, leases, await packer({ keys: await sites.keys() }));
  };

export interface Exchange {
  access: StorageAccess;
  cluster: ObjectRef;
  sites: OpenSites;
  order: SiteOrder;
  earlier?: SiteView;
  record?: SiteRecord;
  passwords: PasswordCache;
}

async function loginsOf({ access, passwords }: Exchange, admissions: Admission[]): Promise<ClusterCopy["logins"]> {
  const issued = admissions.filter(
    ({ name, permissions, user }) => permissions.length && user.status?.username === name,
  );
  for (const name of passwords.keys()) if (!issued.some((each) => each.name === name)) passwords.delete(name);
  for (const each of issued) {
    const version = revisionOfUser(each.user);
    if (!each.hasPassword || passwords.get(each.name)?.version === version) continue;
    const [[, password] = []] = await readUserPasswords(access.client, [each]);
    if (password) passwords.set(each.name, { version, password });
  }
  const logins = issued
    .filter(({ name, hasPassword }) => !hasPassword || passwords.has(name))
    .map(
      ({ name, user }) => [keyOf(user.metadata), { username: name, password: passwords.get(name)?.password }] as const,
    );
  return Object.fromEntries(logins.sort(([a], [b]) => (a < b ? -1 : 1)));
}

async function copyFor(exchange: Exchange, { last, copies }: FolderContents): Promise<SiteView["copy"]> {
  const { access, cluster, sites, order, earlier } = exchange;
  const keys = await sites.keys();
  if (order.isStandby) {
    const [name] = copies;
    if (!name || name === earlier?.copy?.name) return name ? earlier?.copy : undefined;
    return { name, contents: await sites.folder.readCopy(name, keys) };
  }
  if (!order.publishes || order.publishes.term !== last?.term) return undefined;
  // The ledger says which users are the operator's, and has root's password from before a change that is under way.
  const { copy } = await readIncluded(access.client, cluster, keys, [ledgerName(cluster.name)]);
  const contents = { ...copy, logins: await loginsOf(exchange, order.publishes.admissions) };
  const [digest, pack] = [keyedDigest(contents, keys), await packer({ keys })];
  const name = await sites.folder.storeCopy(contents, { term: last.term, digest, pack }, copies);
  return name ? { name, contents } : undefined;
}

/** `onRead` gets the records before the Secrets are dealt with, and even if nothing can be written. */
export async function exchangeWithSites(exchange: Exchange, onRead: (view: SiteView) => void): Promise<SiteView> {
  const { sites, order, record, earlier } = exchange;
  const { folder } = sites;
  const { report } = order;
  const { own } = earlier ?? (await folder.read(report));
  const lasting = { since: own?.since ?? own?.heard, yielded: report.yielded ?? own?.yielded };
  const written = await Promise.allSettled([folder.report({ ...report, ...lasting }), record && folder.append(record)]);
  const contents = await folder.read(report);
  onRead({ ...earlier, ...contents });
  for (const result of written) if (result.status === "rejected") throw result.reason;

  const hasSnapshots = order.isStandby ? await sites.hasSnapshots() : undefined;
  const copy = await copyFor(exchange, contents).then(
    (found) => ({ copy: found }),
    (error: unknown) => ({ copy: order.isStandby ? earlier?.copy : undefined, copyProblem: problemOf(error) }),
  );
  return { ...contents, hasSnapshots, ...copy };
}
