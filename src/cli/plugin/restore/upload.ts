/** `restore --file`: copies a snapshot to a temporary PVC, from which the operator restores as from any volume. */
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { type Claim, claims, messageOf } from "../../../framework/index.ts";
import { deleteHelper } from "../../../resources/helper-pods/operator-command.ts";
import { volumeMountPath, volumeServers } from "../../../resources/helper-pods/volume-server.ts";
import { type EtcdRestore, restores } from "../../../resources/kinds.ts";
import { apiVersionOf } from "../../../runtime/kube/resources.ts";
import { isEncrypted } from "../../../snapshots/formats/compress-encrypt.ts";
import { plainSnapshot } from "../../../snapshots/formats/snapshot.ts";
import { bytes, note } from "../../output.ts";
import type { Source } from "../shared/choose-backup.ts";
import type { Cluster } from "../shared/clusters.ts";
import { execInHelper, helperSettings, interruption } from "../shared/helper-pods.ts";
import type { Session } from "../shared/session.ts";

export interface UploadFlags {
  file?: string;
  storageClass?: string;
  skipHashCheck?: boolean;
  encryptionSecret?: string;
  image?: string;
}

export interface FileSource extends Source, AsyncDisposable {
  upload(): Promise<void>;
  /** From now on the restore needs the PVC, which is deleted with it. */
  handOver(restore: EtcdRestore): Promise<void>;
  /** The restore has ended, so disposal deletes the PVC again. */
  release(): void;
}

const key = "snapshot";
const progressEvery = 2000;

/** Finds a bad file before anything is created. Only the operator has the keys to an encrypted one. */
async function checkedSize(file: string, { skipHashCheck, encryptionSecret }: UploadFlags): Promise<number> {
  const stats = await stat(file).catch((error: unknown) =>
    Promise.reject(new Error(`cannot read --file: ${messageOf(error)}`)),
  );
  if (!stats.isFile()) throw new Error(`${file} is not a file; in a data directory, the database is member/snap/db`);
  if (!(await isEncrypted(createReadStream(file))))
    for await (const _ of plainSnapshot(createReadStream(file), file, { skipHashCheck }));
  else if (!encryptionSecret) throw new Error(`${file} is encrypted; pass --encryption-secret`);
  return stats.size;
}

async function* withProgress(file: string, size: number) {
  let [sent, reported] = [0, Date.now()];
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    yield chunk;
    sent += chunk.length;
    if (Date.now() - reported < progressEvery) continue;
    reported = Date.now();
    note(`uploaded ${bytes(sent)} of ${bytes(size)}`);
  }
}

export async function sourceInFile(
  session: Session,
  cluster: Cluster,
  name: string,
  flags: UploadFlags,
): Promise<FileSource | undefined> {
  const { client, namespace } = session;
  const { file, skipHashCheck, encryptionSecret: secret } = flags;
  if (file === undefined) return undefined;
  const size = await checkedSize(file, flags);
  let claim: Claim | undefined;
  let isNeeded = false;

  return {
    spec: {
      backupStorageType: "Volume",
      volume: { path: `${name}/${key}` },
      encryption: secret ? { secret } : undefined,
      skipHashCheck,
    },
    description: `the file ${file} (${bytes(size)})`,

    async upload() {
      const helpers = await helperSettings(session, flags.image);
      using signal = interruption();
      const spec = {
        accessModes: ["ReadWriteOnce"],
        storageClassName: flags.storageClass ?? cluster.spec?.pod?.persistentVolumeClaimSpec?.storageClassName,
        // A file system takes some of the volume for itself.
        resources: { requests: { storage: `${Math.ceil((1.2 * size) / 2 ** 30)}Gi` } },
      };
      claim = await client.create(claims, { metadata: { name, namespace }, spec });
      note(`uploading to the temporary PVC ${name}`);
      const start = () => volumeServers(helpers)(client, { namespace, name }, signal);
      // Provisioning and attaching a volume can take longer than one wait for the Pod.
      const { pod } = await start().catch(start).catch(start);
      const { input, output, failure } = execInHelper(
        session,
        pod,
        ["store-file", volumeMountPath, key, String(size)],
        signal,
      );
      output.resume();
      const sendFault = await pipeline(withProgress(file, size), input).catch(messageOf);
      const problem = (await failure) ?? sendFault;
      if (problem) throw new Error(`the upload failed, so nothing was done: ${problem}`);
    },

    async handOver({ metadata }) {
      isNeeded = true;
      const owner = { apiVersion: apiVersionOf(restores), kind: restores.kind, name: metadata.name, uid: metadata.uid };
      await client.patch(claims, { namespace, name }, { metadata: { ownerReferences: [owner] } });
    },

    release: () => void (isNeeded = false),

    async [Symbol.asyncDispose]() {
      if (!claim || isNeeded) return;
      await client.delete(claims, claim);
      await deleteHelper(client, { role: "volume-server", owner: claim });
    },
  };
}
