/** Reads what an import needs, on whichever side of it the cluster is. */
import { rootPasswordSecret } from "../../../api/auth-policy.ts";
import { type KubeClient, secrets } from "../../../framework/index.ts";
import type { Named } from "../model/addresses.ts";
import type { ImportReadings } from "../model/import.ts";
import { isImporting } from "../model/members.ts";
import type { Objects, Readings } from "../model/observation.ts";
import { type Importer, readSource, type SourceAccess } from "./source.ts";

async function readSecrets(client: KubeClient, { name: cluster, namespace, spec }: Named) {
  if (!spec.import) return undefined;
  const { credentialsSecret, caSecret } = spec.import;
  const read = async (name: string | undefined) => (name ? client.get(secrets, { namespace, name }) : undefined);
  const [root, ca] = await Promise.all([read(credentialsSecret && rootPasswordSecret(cluster)), read(caSecret)]);
  return { root, ca };
}

/** `isNew` says that the cluster has no ID, Pod or PVC yet. */
export async function readImport(
  access: SourceAccess,
  objects: Objects,
  cluster: Importer,
  isNew: boolean,
): Promise<ImportReadings & Pick<Readings, "source" | "etcdReport">> {
  const { spec, etcdReport: own } = cluster;
  const importing = isImporting(objects);
  const importSecrets = await readSecrets(access.client, cluster);
  const source = importing || (spec.import && isNew) ? await readSource(access, cluster, importing) : undefined;
  return { importSecrets, source, etcdReport: importing ? { ...own, list: source?.list ?? own.list } : own };
}
