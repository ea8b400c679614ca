/** S3, and the stores that speak its protocol. */
import { hash } from "node:crypto";
import type { Readable } from "node:stream";
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  type StorageClass,
  CompleteMultipartUploadCommand,
  CreateBucketCommand,
  CreateMultipartUploadCommand,
  type CreateMultipartUploadCommandOutput,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  UploadPartCommand,
  type UploadPartCommandInput,
} from "@aws-sdk/client-s3";
import { ignoring } from "./error.ts";
import { agentsFor } from "./http-agents.ts";
import { partSize, sendFullParts } from "./parts.ts";
import { requestsTo } from "./requests.ts";
import { type Failure, notAStore } from "./sdk-errors.ts";
import type { Listed, PutOptions, S3Config, Store } from "./store.ts";

const cleanUpTime = 5000;
/** MinIO can keep a part that arrives while its upload is being aborted, so parts on their way get this long to end. */
const partsEndWithin = 2000;

export function openS3(config: S3Config, signal: AbortSignal): Store {
  const client = clientFor(config);
  const { request, download } = requestsTo(config, describe, signal);
  const Bucket = config.isBucketEndpoint ? config.endpoint : config.bucket;
  /** A directory bucket, or an access point of one, refuses Content-MD5 and lists only whole folders. */
  const isDirectoryBucket = /--xa?-s3$/.test(config.bucket);
  const listable = (prefix: string) => (isDirectoryBucket ? prefix.slice(0, prefix.lastIndexOf("/") + 1) : prefix);

  /**
   * A bucket with Object Lock refuses an upload that has no digest, and Content-MD5 is the one that other stores know.
   * A directory bucket has no Object Lock, and checks the SHA-256 of the signed payload instead.
   */
  const withDigest = (Body: Buffer) => ({
    Body,
    ContentMD5: isDirectoryBucket ? undefined : hash("md5", Body, "base64"),
  });

  /** Runs without the store's signal, as it is most needed once that has aborted. */
  const abortUpload = (Key: string, UploadId?: string) =>
    client.send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }), {
      abortSignal: AbortSignal.timeout(cleanUpTime),
    });

  const discardUnfinished = (key: string) =>
    request({ verb: "delete", key }, async (abortSignal) => {
      const command = new ListMultipartUploadsCommand({ Bucket, Prefix: listable(key) });
      const { Uploads } = await client.send(command, { abortSignal });
      for (const { Key, UploadId } of Uploads ?? []) if (Key === key) await abortUpload(key, UploadId);
    });

  let signsParts = isDirectoryBucket;

  /**
   * The signature covers a part's Content-MD5, so neither side need hash the part again for it. A bucket's policy can
   * still require a signed payload.
   */
  async function uploadPart(part: UploadPartCommandInput, options: { abortSignal: AbortSignal }) {
    if (!signsParts) {
      try {
        return await client.send(withUnsignedPayload(new UploadPartCommand(part)), options);
      } catch (error) {
        if (![400, 403, 501].includes(describe(error).status ?? 0)) throw error;
        signsParts = true;
      }
    }
    return client.send(new UploadPartCommand(part), options);
  }

  async function put(
    Key: string,
    body: AsyncIterable<Buffer> | Buffer,
    { metadata, overwrite, storageClass }: PutOptions,
  ) {
    const write = <T>(send: (options: { abortSignal: AbortSignal }) => Promise<T>) =>
      request({ verb: "write", key: Key }, (abortSignal) => send({ abortSignal }));
    const object = {
      Bucket,
      Key,
      Metadata: metadata,
      ContentType: "application/octet-stream",
      StorageClass: storageClass as StorageClass | undefined,
      ...(config.kmsKeyID && { ServerSideEncryption: "aws:kms" as const, SSEKMSKeyId: config.kmsKeyID }),
    };
    const Parts: CompletedPart[] = [];
    let upload: Promise<CreateMultipartUploadCommandOutput> | undefined;

    async function sendPart(PartNumber: number, Body: Buffer) {
      // Keep waiting briefly for this response after an abort, because the upload cannot be cleaned up without its ID.
      upload ??= write(({ abortSignal }) =>
        client.send(new CreateMultipartUploadCommand(object), { abortSignal: delayed(abortSignal, cleanUpTime) }),
      );
      const part = { Bucket, Key, UploadId: (await upload).UploadId, PartNumber, ...withDigest(Body) };
      const { ETag } = await write(({ abortSignal }) =>
        uploadPart(part, { abortSignal: delayed(abortSignal, partsEndWithin) }),
      );
      Parts[PartNumber - 1] = { PartNumber, ETag };
    }

    try {
      const { sent, rest } = await sendFullParts(body, sendPart);
      if (sent > 0 && rest.length > 0) await sendPart(sent + 1, rest);
      const whole = { ...object, ...(sent === 0 && withDigest(rest)) };
      const parts = { Bucket, Key, UploadId: (await upload)?.UploadId, MultipartUpload: { Parts } };
      const { ETag } = await write((options) =>
        conditionally(overwrite, (IfNoneMatch) =>
          sent === 0
            ? client.send(new PutObjectCommand({ ...whole, IfNoneMatch }), options)
            : client.send(new CompleteMultipartUploadCommand({ ...parts, IfNoneMatch }), options),
        ),
      );
      // A web console or a login page answers 200 to anything, with no ETag. Old Ceph RGW sends an empty one too.
      if (!ETag && (await stat(Key).catch(() => undefined))?.size !== sent * partSize + rest.length)
        throw notAStore(config);
    } catch (error) {
      await upload?.then(({ UploadId }) => abortUpload(Key, UploadId)).catch(() => {});
      throw error;
    }
    // A creation that the SDK sent again may have taken effect twice.
    if (((await upload)?.$metadata.attempts ?? 1) > 1) await discardUnfinished(Key).catch(() => {});
  }

  const stat = (Key: string) =>
    request({ verb: "read", key: Key }, async (abortSignal) => {
      try {
        const head = await client.send(new HeadObjectCommand({ Bucket, Key }), { abortSignal });
        const modified = head.LastModified?.getTime() ?? 0;
        return { key: Key, size: head.ContentLength ?? 0, modified, metadata: head.Metadata ?? {} };
      } catch (error) {
        if (describe(error).status === undefined) throw error;
        // An answer to HEAD has no body, so only a GET tells a missing object from a missing bucket or a wrong key.
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key, Range: "bytes=0-0" }), { abortSignal });
        (Body as Readable).destroy();
        throw error;
      }
    }).catch(ignoring("ObjectNotFound"));

  async function createBucket() {
    // With no configuration, the bucket is created in the endpoint's region.
    const command = new CreateBucketCommand({ Bucket });
    await request({ verb: "write", key: "" }, (abortSignal) => client.send(command, { abortSignal }));
  }

  async function* pages(query: { Prefix: string; MaxKeys?: number; Delimiter?: string }) {
    let ContinuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket, ...query, ContinuationToken });
      const page = await request({ verb: "list", key: query.Prefix }, (abortSignal) =>
        client.send(command, { abortSignal }),
      );
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
      // Anything else would pass for an empty or a complete listing, and so hide backups.
      const isListing = (page.IsTruncated ?? page.Name ?? page.KeyCount ?? page.Contents) !== undefined;
      if (!isListing || (page.IsTruncated && !ContinuationToken)) throw notAStore(config);
      yield page;
    } while (ContinuationToken);
  }

  async function* list(prefix: string, MaxKeys?: number): AsyncGenerator<Listed> {
    const Prefix = listable(prefix);
    const query = Prefix === prefix ? { Prefix, MaxKeys } : { Prefix, Delimiter: "/" };
    for await (const { Contents = [], CommonPrefixes = [] } of pages(query)) {
      for (const { Key = "", Size = 0, LastModified } of Contents) {
        if (Key.startsWith(prefix)) yield { key: Key, size: Size, modified: LastModified?.getTime() ?? 0 };
      }
      for (const { Prefix: folder } of CommonPrefixes) if (folder?.startsWith(prefix)) yield* list(folder, MaxKeys);
    }
  }

  return {
    put,

    get: (Key) =>
      download(Key, async (abortSignal) => {
        const { Body, ContentLength } = await client.send(new GetObjectCommand({ Bucket, Key }), { abortSignal });
        return { body: Body as Readable, size: ContentLength };
      }),

    stat,
    list,

    async *folders(prefix) {
      for await (const { CommonPrefixes = [] } of pages({ Prefix: prefix, Delimiter: "/" })) {
        for (const { Prefix = "" } of CommonPrefixes) yield Prefix.slice(prefix.length, -1);
      }
    },

    // Objects are deleted one at a time, because stores disagree about the checksum of a bulk delete, or lack the call.
    async remove(Key) {
      await request({ verb: "delete", key: Key }, (abortSignal) =>
        client.send(new DeleteObjectCommand({ Bucket, Key }), { abortSignal }),
      ).catch(ignoring("ObjectNotFound"));
    },

    discardUnfinished,
    createBucket: config.createsBucket ? createBucket : undefined,
    close: () => client.destroy(),
  };
}

function withUnsignedPayload(command: UploadPartCommand): UploadPartCommand {
  command.middlewareStack.add(
    (next) => (call) => {
      (call.request as { headers: Record<string, string> }).headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD";
      return next(call);
    },
    { step: "build" },
  );
  return command;
}

function delayed(signal: AbortSignal, time: number): AbortSignal {
  const later = new AbortController();
  signal.addEventListener("abort", () => setTimeout(() => later.abort(), time).unref(), { once: true });
  return later.signal;
}

function clientFor(config: S3Config) {
  const { credentials, endpoint, forcePathStyle } = config;
  const usesOwnIdentity = credentials === "identity";
  const environmentRegion = usesOwnIdentity ? process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION : undefined;
  return new S3Client({
    endpoint,
    forcePathStyle,
    bucketEndpoint: config.isBucketEndpoint,
    credentials: usesOwnIdentity ? undefined : credentials,
    region: config.region || environmentRegion || "us-east-1",
    followRegionRedirects: true,
    // The operator's environment is for its own identity, and must not redirect a tenant's key.
    ignoreConfiguredEndpointUrls: !usesOwnIdentity,
    defaultsMode: "standard",
    // Each upload carries a digest already. The newer checksum headers only trouble other stores.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { ...agentsFor(config), connectionTimeout: 5000 },
  });
}

/** Refuses to replace an object, on the stores that can. */
async function conditionally(overwrite: boolean, commit: (ifNoneMatch?: "*") => Promise<{ ETag?: string }>) {
  if (overwrite) return commit();
  return commit("*").catch((error: unknown) => {
    if (describe(error).code !== "NotImplemented") throw error;
    return commit();
  });
}

function describe(error: unknown): Failure {
  const { name, code, message, $metadata } = error as Error & {
    code?: string;
    $metadata?: { httpStatusCode?: number };
  };
  const unnamed = name === "Error" || name === "Unknown";
  return { status: $metadata?.httpStatusCode, code: code ?? (unnamed ? undefined : name), message };
}
