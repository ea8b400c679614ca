// A stand-in for Google Cloud Storage, written from the documentation of its JSON API. It has one bucket.
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";

interface StoredObject {
  name: string;
  bytes: Buffer;
  metadata?: object;
  timeCreated?: string;
  onlyIfAbsent?: boolean;
}

type Reply = [status: number, body?: object | Buffer, headers?: Record<string, string>];

const error = (code: number, reason: string, message: string): Reply => [
  code,
  { error: { code, message, errors: [{ domain: "global", reason, message }] } },
];

const resourceOf = ({ name, bytes, metadata, timeCreated }: StoredObject) => ({
  name,
  size: String(bytes.length),
  metadata,
  timeCreated,
});

export async function gcsServer({ bucket = "backups", token = "secret-token", host = "127.0.0.1" } = {}) {
  const [objects, uploads] = [new Map<string, StoredObject>(), new Map<string, StoredObject>()];

  function list(query: URLSearchParams): Reply {
    const [prefix, delimiter] = [query.get("prefix") ?? "", query.get("delimiter")];
    const entryOf = (name: string) => {
      const end = delimiter ? name.indexOf(delimiter, prefix.length) : -1;
      return end < 0 ? name : name.slice(0, end + 1);
    };
    const all = [...new Set([...objects.keys()].filter((name) => name.startsWith(prefix)).map(entryOf))].sort();
    const rest = all.filter((name) => name > (query.get("pageToken") ?? ""));
    const page = rest.slice(0, Number(query.get("maxResults") ?? 1000));
    const items = page.flatMap((name) => objects.get(name) ?? []).map(resourceOf);
    const prefixes = page.filter((name) => !objects.has(name));
    const nextPageToken = page.length < rest.length ? page.at(-1) : undefined;
    // GCS leaves out a list that is empty.
    return [200, { nextPageToken, ...(items.length > 0 && { items }), ...(prefixes.length > 0 && { prefixes }) }];
  }

  function receive({ method, headers }: IncomingMessage, id: string, body: Buffer): Reply {
    const upload = uploads.get(id);
    if (!upload) return error(404, "notFound", "No such upload");
    if (method === "DELETE") return (uploads.delete(id), [499]);
    const [, first, last, total] = /^bytes (?:(\d+)-(\d+)|\*)\/(\d+|\*)$/.exec(headers["content-range"] ?? "") ?? [];
    const fits = first
      ? Number(first) === upload.bytes.length && Number(last) + 1 - Number(first) === body.length
      : body.length === 0;
    if (!total || !fits || (total === "*" && body.length % 262_144 > 0)) return error(400, "invalid", "Invalid range");
    upload.bytes = Buffer.concat([upload.bytes, body]);
    if (Number(total) !== upload.bytes.length) return [308, undefined, { range: `bytes=0-${upload.bytes.length - 1}` }];
    uploads.delete(id);
    if (headers["x-goog-hash"] !== `md5=${hash("md5", upload.bytes, "base64")}`)
      return error(400, "invalid", "Wrong MD5");
    if (upload.onlyIfAbsent && objects.has(upload.name)) return error(412, "conditionNotMet", "Precondition Failed");
    objects.set(upload.name, { ...upload, timeCreated: new Date().toISOString() });
    return [200, resourceOf(upload)];
  }

  function reply(request: IncomingMessage, body: Buffer): Reply {
    const url = new URL(request.url ?? "", `http://${request.headers.host}`);
    const query = url.searchParams;
    const [, isUpload, named, encoded] =
      /^(\/upload)?\/storage\/v1\/b\/([^/]+)\/o(?:\/([^/]+))?$/.exec(url.pathname) ?? [];
    if (request.headers.authorization !== `Bearer ${token}`) return error(401, "authError", "Invalid Credentials");
    if (named !== bucket) return error(404, "notFound", "The specified bucket does not exist.");
    if (query.has("upload_id")) return receive(request, query.get("upload_id")!, body);
    if (isUpload) {
      const [id, onlyIfAbsent] = [randomUUID(), query.get("ifGenerationMatch") === "0"];
      uploads.set(id, { name: query.get("name")!, ...JSON.parse(String(body)), bytes: Buffer.alloc(0), onlyIfAbsent });
      return [200, undefined, { location: `${url.href}&upload_id=${id}` }];
    }
    if (!encoded) return list(query);
    const object = objects.get(decodeURIComponent(encoded));
    if (!object) return error(404, "notFound", `No such object: ${bucket}/${encoded}`);
    if (request.method === "DELETE") return (objects.delete(object.name), [204]);
    return [200, query.get("alt") === "media" ? object.bytes : resourceOf(object)];
  }

  const server = createServer((request, response) => {
    buffer(request).then(
      (received) => {
        const [status, body, headers] = reply(request, received);
        const isJson = body && !Buffer.isBuffer(body);
        response.statusCode = status;
        response.setHeaders(new Headers({ ...headers, ...(isJson && { "content-type": "application/json" }) }));
        const content = isJson ? JSON.stringify(body) : body;
        // GCS compresses its JSON for a client that asks for it, and a proxy before it may compress anything.
        if (!content || !request.headers["accept-encoding"]?.includes("gzip")) response.end(content);
        else response.setHeader("content-encoding", "gzip").end(gzipSync(content));
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, host), "listening");
  const { port } = server.address() as AddressInfo;
  const endpoint = `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
  return { endpoint, bucket, token, objects, uploads, close: () => server.close().closeAllConnections() };
}
