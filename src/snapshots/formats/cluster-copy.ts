/** A cluster copy is an EtcdCluster's manifest and Secrets, stored encrypted next to a snapshot. */
import { Readable } from "node:stream";
import { buffer, json } from "node:stream/consumers";
import * as z from "zod";
import { readClusterStatus } from "../../api/cluster-status.ts";
import type { Store } from "../../stores/store.ts";
import { type Pack, unpacked } from "./compress-encrypt.ts";
import type { Keys } from "./encryption-keys.ts";
import { clusterCopyName } from "./names.ts";
import { upTo } from "./streams.ts";

const strings = z.record(z.string(), z.string()).optional();
const metadata = z.object({ name: z.string(), labels: strings, annotations: strings });

/** Parsing drops owners, UIDs, the namespace and the status, which would be wrong where the copy is used. */
const clusterCopy = z.object({
  version: z.literal(1),
  cluster: z.object({ metadata, spec: z.looseObject({}) }),
  /** What applied where the spec is silent. It is absent in what release 1.1 wrote. */
  defaults: z
    .object({
      compacts: z.boolean(),
      quota: z.int().optional(),
      adopted: z.boolean().optional(),
      grownQuota: z.int().optional(),
      requests: z.boolean().optional(),
    })
    .optional(),
  /** The EtcdUsers' logins, by namespace and name. Only the copy for a standby site has them. */
  logins: z.record(z.string(), z.object({ username: z.string(), password: z.string().optional() })).optional(),
  secrets: z.array(z.object({ metadata, type: z.string().optional(), data: strings })),
});
export type ClusterCopy = z.infer<typeof clusterCopy>;

const largest = { bytes: 8 * 1024 * 1024 };

export function clusterCopyOf(objects: { cluster: { status?: unknown }; secrets: object[] }): ClusterCopy {
  const status = readClusterStatus(objects.cluster.status);
  const { compacts = false, defaultQuota: quota, adopted, grownQuota, defaultRequests: requests } = status;
  const defaults =
    status.observedGeneration === undefined ? undefined : { compacts, quota, adopted, grownQuota, requests };
  return clusterCopy.parse({ version: 1, ...objects, defaults });
}

/** `encrypt` must encrypt, because the copy holds private keys. */
export async function encodeClusterCopy(copy: ClusterCopy, encrypt: Pack): Promise<Buffer> {
  const plain = Buffer.from(JSON.stringify(copy));
  if (plain.length > largest.bytes) throw new Error("the cluster's Secrets take more than 8 MiB; unset includeCluster");
  return buffer(encrypt(Readable.from([plain])));
}

/** Refuses a copy that is not encrypted, which anyone who can write to the store could have made. */
export async function readCopyAt(store: Store, key: string, keys: Keys): Promise<ClusterCopy> {
  const name = `"${key}"`;
  const plain = unpacked(store.get(key), name, { ...keys, required: true });
  const unreadable = () => new Error(`${name} is no copy of a cluster, or needs a newer operator`);
  // The parser's own error would quote the contents.
  const parsed = await json(upTo(plain, largest, unreadable)).catch((error: unknown) =>
    Promise.reject(error instanceof SyntaxError ? unreadable() : error),
  );
  const { data } = clusterCopy.safeParse(parsed);
  if (!data) throw unreadable();
  return data;
}

export const readClusterCopy = (store: Store, snapshot: string, keys: Keys) =>
  readCopyAt(store, clusterCopyName(snapshot), keys);
