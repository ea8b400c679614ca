/**
 * Google Cloud Storage. It uses Google's client for the JSON API, which unlike `@google-cloud/storage` takes an abort
 * signal and an HTTP agent, and so can be given deadlines, a CA and a limit on the size of a response.
 */
import { createHash } from "node:crypto";
import { auth as google, type MethodOptions, storage, type storage_v1 } from "@googleapis/storage";
import { ignoring, StorageError } from "./error.ts";
import { agentsFor } from "./http-agents.ts";
import { partSize, sendFullParts } from "./parts.ts";
import { requestsTo } from "./requests.ts";
import { type Failure, notAStore } from "./sdk-errors.ts";
import type { GcsConfig, Listed, Store } from "./store.ts";

const scopes = ["https://www.googleapis.com/auth/devstorage.read_write"];
const resumeIncomplete = 308;
const tokenTime = 30_000;
const cleanUpTime = 5000;

const listed = ({ name, size, timeCreated }: storage_v1.Schema$Object): Listed => ({
  key: name ?? "",
  size: Number(size),
  modified: Date.parse(timeCreated ?? "") || 0,
});

/** The client asks for gzip whatever its options say, so the header is replaced just before the request is sent. */
const uncompressed: MethodOptions["adapter"] = (call, send) => {
  call.headers.set("accept-encoding", "identity");
  return send(call);
};

export function openGcs(config: GcsConfig, signal: AbortSignal): Store {
  const { bucket, endpoint } = config;
  const { httpAgent, httpsAgent } = agentsFor(config);
  const agent = endpoint.startsWith("https:") ? httpsAgent : httpAgent;
  const auth = authFor(config);
  const { objects } = storage({ version: "v1", auth });
  const { request, download } = requestsTo(config, describe, signal);
  // A redirect could lead anywhere, and a compressed response could grow past the agent's limit.
  const transport = (abortSignal: AbortSignal) =>
    ({ signal: abortSignal, agent, redirect: "manual", compress: false, retry: true }) as const;
  const options = (abortSignal: AbortSignal) => ({
    ...transport(abortSignal),
    adapter: uncompressed,
    rootUrl: endpoint,
  });

  /** The client passes on what it cannot parse as text or a Blob, which would read as a listing with no items. */
  function parsed<T>({ data }: { data: T }): T {
    if (data?.constructor === Object) return data;
    throw notAStore(config);
  }

  /** A resumable upload, which the client does not offer. The object appears only with the last request. */
  const put: Store["put"] = async (key, body, { metadata, overwrite }) => {
    const write = (call: Parameters<typeof auth.request>[0]) =>
      request({ verb: "write", key }, (abortSignal) => auth.request({ ...transport(abortSignal), ...call }));
    const url = `${endpoint}/upload/storage/v1/b/${encodeURIComponent(bucket)}/o`;
    const started = await write({
      url,
      method: "POST",
      params: { uploadType: "resumable", name: key, ...(!overwrite && { ifGenerationMatch: 0 }) },
      data: { contentType: "application/octet-stream", metadata },
    });
    // Only the query is taken from the answer, so that the data goes to no other host.
    const query = URL.parse(started.headers.get("location") ?? "")?.search;
    if (!query) throw notAStore(config);
    const session = { url: url + query, method: "PUT" } as const;
    const md5 = createHash("md5");

    async function sendPart(number: number, data: Buffer) {
      const last = number * partSize - 1;
      md5.update(data);
      const { headers } = await write({
        ...session,
        data,
        headers: { "content-range": `bytes ${last + 1 - partSize}-${last}/*` },
        validateStatus: (status) => status === resumeIncomplete,
      });
      if (headers.get("range") === `bytes=0-${last}`) return;
      throw new StorageError("StoreFailed", `${endpoint} kept only some of a part of "${bucket}/${key}"`);
    }

    try {
      // The parts must arrive in order.
      let previous = Promise.resolve();
      const { sent, rest } = await sendFullParts(
        body,
        (...part) => (previous = previous.then(() => sendPart(...part))),
      );
      const size = sent * partSize + rest.length;
      const range = rest.length > 0 ? `${sent * partSize}-${size - 1}` : "*";
      const headers = {
        "content-range": `bytes ${range}/${size}`,
        "x-goog-hash": `md5=${md5.update(rest).digest("base64")}`,
      };
      await write({ ...session, data: rest, headers });
    } catch (error) {
      const cancel = { ...session, ...transport(AbortSignal.timeout(cleanUpTime)), method: "DELETE" } as const;
      await auth.request(cancel).catch(() => {});
      throw error;
    }
  };

  async function* pages(query: { prefix: string; maxResults?: number; delimiter?: string }) {
    const fields = "nextPageToken,prefixes,items(name,size,timeCreated)";
    let pageToken: string | undefined;
    do {
      const data = await request({ verb: "list", key: query.prefix }, async (abortSignal) =>
        parsed(await objects.list({ bucket, fields, pageToken, ...query }, options(abortSignal))),
      );
      yield data;
      pageToken = data.nextPageToken ?? undefined;
    } while (pageToken);
  }

  return {
    put,

    get: (object) =>
      download(object, async (abortSignal) => {
        const { data, headers } = await objects.get(
          { bucket, object, alt: "media" },
          { ...options(abortSignal), responseType: "stream" },
        );
        return { body: data, size: Number(headers["content-length"]) || undefined };
      }),

    stat: (object) =>
      request({ verb: "read", key: object }, async (abortSignal) => {
        const fields = "name,size,timeCreated,metadata";
        const data = parsed(await objects.get({ bucket, object, fields }, options(abortSignal)));
        return { ...listed(data), metadata: data.metadata ?? {} };
      }).catch(ignoring("ObjectNotFound")),

    async *list(prefix, maxResults) {
      for await (const { items = [] } of pages({ prefix, maxResults })) yield* items.map(listed);
    },

    async *folders(prefix) {
      for await (const { prefixes } of pages({ prefix, delimiter: "/" })) {
        for (const name of prefixes ?? []) yield name.slice(prefix.length, -1);
      }
    },

    async remove(object) {
      await request({ verb: "delete", key: object }, (abortSignal) =>
        objects.delete({ bucket, object }, options(abortSignal)),
      ).catch(ignoring("ObjectNotFound"));
    },

    // GCS cannot list unfinished uploads. It does not bill for them, and drops them after a week.
    discardUnfinished: async () => {},

    close: () => agent.destroy(),
  };
}

function authFor({ credentials }: GcsConfig) {
  const transporterOptions = { timeout: tokenTime };
  if (credentials === "identity") return new google.GoogleAuth({ scopes, clientOptions: { transporterOptions } });
  if ("key" in credentials) return new google.JWT({ ...credentials, scopes, transporterOptions });
  return new google.OAuth2({ credentials: { access_token: credentials.token } });
}

function describe(error: unknown): Failure {
  const { code, message, status, response } = error as Error & {
    code?: string | number;
    status?: number;
    response?: { data?: { error?: string | { errors?: { reason?: string }[] } } };
  };
  if (status === undefined) return { code: code === undefined ? undefined : String(code), message };
  // GCS gives the same reason for a missing bucket and a missing object.
  if (status === 404)
    return { status, message, code: /bucket does not exist/i.test(message) ? "NoSuchBucket" : "NoSuchKey" };
  // The body of a failed download is not parsed.
  if (status === 401) return { status, message, code: "authError" };
  const detail = response?.data?.error;
  return { status, message, code: typeof detail === "string" ? detail : detail?.errors?.[0]?.reason };
}
