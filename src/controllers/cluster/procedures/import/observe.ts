/** Reads what an import needs, on whichever side of it the cluster is. */
import { rootPasswordSecret } from "../../../../api/auth-policy.ts";
import type { ListedMember } from "../../../../etcd/admin.ts";
import { type KubeClient, pods, secrets } from "../../../../framework/index.ts";
import { etcdClusterOf, isOwnMember } from "../../../../resources/cluster/addresses.ts";
import { isImporting } from "../../model/members.ts";
import type { ImportReadings, Objects, Readings, Source, SourceMember } from "../../model/observation.ts";
import { identityOf, ownOf } from "../../observe/members.ts";
import { type Importer, readSource, type SourceAccess } from "./read-source.ts";

async function readSecrets(client: KubeClient, { name: cluster, namespace, spec, login }: Importer) {
  if (!spec.import) return undefined;
  const read = async (name: string | undefined) => (name ? client.get(secrets, { namespace, name }) : undefined);
  const own = login && rootPasswordSecret(cluster);
  const [root, ca] = await Promise.all([read(own), read(spec.import.caSecret)]);
  return { root, ca };
}

/** Only a Pod in the cluster's own namespace can be looked at, so any other member is taken to have a disk. */
async function hasVolume(client: KubeClient, namespace: string, { name, listed }: SourceMember): Promise<boolean> {
  const pod = /^[a-z0-9-]+$/.test(name) ? await client.get(pods, { namespace, name }) : undefined;
  const host = URL.parse(listed.peerURL)?.hostname ?? "";
  const [first, , itsNamespace = namespace] = host.split(".");
  const isItsPod = host === pod?.status?.podIP || (first === name && itsNamespace === namespace);
  if (!pod || !isItsPod) return true;
  const fleeting = ["name", "emptyDir", "secret", "configMap", "projected", "downwardAPI"];
  return pod.spec?.volumes?.some((volume) => Object.keys(volume).some((key) => !fleeting.includes(key))) ?? false;
}

async function readSetup({ client, etcd }: SourceAccess, { namespace, stored }: Importer, { members }: Source) {
  const at = members.find(({ healthy }) => healthy)?.answer?.endpoint;
  if (!at || stored.import?.removed) return undefined;
  const volumes = () => Promise.all(members.map((member) => hasVolume(client, namespace, member)));
  const tokens = at.login?.tokenKindAt(at.address);
  return {
    authentication: tokens ? true : await etcd.authenticates(at).catch(() => undefined),
    tokens,
    onVolumes: stored.import?.onVolumes ?? (await volumes()).includes(true),
  };
}

/** The members of an EtcdCluster that imports this one are left out, or they would be replaced as lost. */
function withoutSuccessor(cluster: Importer) {
  const { stored, etcdReport } = cluster;
  const { list } = etcdReport;
  const isForeign = (member: ListedMember) => etcdClusterOf(member) !== undefined && !isOwnMember(cluster, member);
  const foreign = list?.members.find(isForeign);
  return {
    successor: list?.confirmed ? foreign && etcdClusterOf(foreign) : stored.import?.successor,
    etcdReport:
      list && foreign
        ? { ...etcdReport, list: { ...list, members: list.members.filter((member) => !isForeign(member)) } }
        : etcdReport,
  };
}

/** `isNew` says that the cluster has no ID, Pod or PVC yet. */
export async function readImport(
  access: SourceAccess,
  objects: Objects,
  cluster: Importer,
  isNew: boolean,
): Promise<ImportReadings & Pick<Readings, "source" | "etcdReport">> {
  const { spec, stored, etcdReport: own } = cluster;
  const importing = isImporting({ ...objects, etcdReport: own });
  const importSecrets = await readSecrets(access.client, cluster);
  if (!importing && !(spec.import && isNew)) return { importSecrets, ...withoutSuccessor(cluster) };

  // If the status was lost, the Pods and PVCs still say which etcd cluster the endpoints must lead to.
  const { clusterID } = identityOf({ ...objects, stored }, ownOf(objects, 0));
  const { answering, ...source } = await readSource(
    access,
    { ...cluster, stored: { ...stored, clusterID } },
    importing,
  );
  const etcdReport = importing ? { ...own, list: source.list ?? own.list } : own;
  return {
    importSecrets,
    source,
    answeringSource: answering,
    sourceSetup: await readSetup(access, cluster, source),
    etcdReport,
  };
}
