/** Azure Blob Storage. */
import { hash, randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import {
  AnonymousCredential,
  ContainerClient,
  type ContainerListBlobFlatSegmentResponse,
  type ContainerListBlobHierarchySegmentResponse,
  StorageSharedKeyCredential,
} from "@azure/storage-blob";
import { ignoring, StorageError } from "./error.ts";
import { agentsFor } from "./http-agents.ts";
import { sendFullParts } from "./parts.ts";
import { requestsTo } from "./requests.ts";
import type { Failure } from "./sdk-errors.ts";
import type { AzureConfig, Store } from "./store.ts";

type Listing<Page> = (abortSignal: AbortSignal, continuationToken?: string) => AsyncIterator<Page>;

export async function openAzure(config: AzureConfig, signal: AbortSignal): Promise<Store> {
  const { httpAgent, httpsAgent } = agentsFor(config);
  const agent = config.endpoint.startsWith("https:") ? httpsAgent : httpAgent;
  const options = { agent, retryOptions: { maxTries: 3, retryDelayInMs: 200 } };
  const container = new ContainerClient(containerURL(config), await credentialFor(config), options);
  const { request, download } = requestsTo(config, describe, signal);

  async function* pages<Page extends { continuationToken?: string }>(prefix: string, listing: Listing<Page>) {
    let token: string | undefined;
    do {
      const next = await request({ verb: "list", key: prefix }, (abortSignal) => listing(abortSignal, token).next());
      if (next.done) return;
      yield next.value;
      token = next.value.continuationToken;
    } while (token);
  }

  return {
    async put(key, body, { metadata, overwrite, storageClass: tier }) {
      const blob = container.getBlockBlobClient(key);
      const action = { verb: "write", key } as const;
      const conditions = overwrite ? {} : { ifNoneMatch: "*" };
      if (Buffer.isBuffer(body)) {
        const whole = { metadata, conditions, tier, blobHTTPHeaders: { blobContentMD5: hash("md5", body, "buffer") } };
        await request(action, (abortSignal) => blob.upload(body, body.length, { abortSignal, ...whole }));
        return;
      }
      const blocks: string[] = [];

      async function stage(number: number, bytes: Buffer) {
        // Random, so that two writers of one name cannot commit each other's blocks.
        const id = (blocks[number - 1] = btoa(randomUUID()));
        const transactionalContentMD5 = hash("md5", bytes, "buffer");
        await request(action, (abortSignal) =>
          blob.stageBlock(id, bytes, bytes.length, { abortSignal, transactionalContentMD5 }),
        );
      }

      const { sent, rest } = await sendFullParts(body, stage);
      if (rest.length > 0) await stage(sent + 1, rest);
      await request(action, (abortSignal) => blob.commitBlockList(blocks, { abortSignal, metadata, conditions, tier }));
    },

    get: (key) =>
      download(key, async (abortSignal) => {
        const blob = await container.getBlobClient(key).download(0, undefined, { abortSignal });
        return { body: blob.readableStreamBody as Readable, size: blob.contentLength };
      }),

    stat: (key) =>
      request({ verb: "read", key }, async (abortSignal) => {
        const blob = await container.getBlobClient(key).getProperties({ abortSignal });
        const modified = blob.lastModified?.getTime() ?? 0;
        return { key, size: blob.contentLength ?? 0, modified, metadata: blob.metadata ?? {} };
      }).catch(ignoring("ObjectNotFound")),

    async *list(prefix, maxPageSize = 1000) {
      const listing: Listing<ContainerListBlobFlatSegmentResponse> = (abortSignal, continuationToken) =>
        container.listBlobsFlat({ prefix, abortSignal }).byPage({ continuationToken, maxPageSize });
      for await (const { segment } of pages(prefix, listing)) {
        for (const { name, properties } of segment.blobItems) {
          yield { key: name, size: properties.contentLength ?? 0, modified: properties.lastModified.getTime() };
        }
      }
    },

    async *folders(prefix) {
      const listing: Listing<ContainerListBlobHierarchySegmentResponse> = (abortSignal, continuationToken) =>
        container.listBlobsByHierarchy("/", { prefix, abortSignal }).byPage({ continuationToken, maxPageSize: 1000 });
      for await (const { segment } of pages(prefix, listing)) {
        for (const { name } of segment.blobPrefixes ?? []) yield name.slice(prefix.length, -1);
      }
    },

    async remove(key) {
      await request({ verb: "delete", key }, (abortSignal) =>
        container.getBlobClient(key).delete({ abortSignal }),
      ).catch(ignoring("ObjectNotFound"));
    },

    // Azure has no call for it, and drops uncommitted blocks by itself after a week.
    discardUnfinished: async () => {},

    close: () => agent.destroy(),
  };
}

function containerURL({ endpoint, bucket, credentials }: AzureConfig) {
  const sas = credentials !== "identity" && "sas" in credentials ? `?${credentials.sas}` : "";
  return `${endpoint}/${encodeURIComponent(bucket)}${sas}`;
}

async function credentialFor({ credentials }: AzureConfig) {
  if (credentials !== "identity") {
    if ("sas" in credentials) return new AnonymousCredential();
    return new StorageSharedKeyCredential(credentials.account, credentials.key);
  }
  const needed = ["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_FEDERATED_TOKEN_FILE"];
  const missing = needed.filter((name) => !process.env[name]).join(", ");
  if (missing) {
    throw new StorageError("WrongCredentials", `the operator has no Azure workload identity: its Pod lacks ${missing}`);
  }
  const { WorkloadIdentityCredential } = await import("@azure/identity");
  return new WorkloadIdentityCredential();
}

function describe(error: unknown): Failure {
  const { name, code, message, statusCode, details } = error as Error & {
    code?: string;
    statusCode?: number;
    details?: { errorCode?: string };
  };
  return { status: statusCode, code: details?.errorCode ?? code ?? (statusCode ? undefined : name), message };
}
