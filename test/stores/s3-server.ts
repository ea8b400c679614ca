// A stand-in for the kinds of S3 bucket that MinIO cannot play, written from their documentation. It has one bucket.
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const escaped = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const element = (name, value) => `<${name}>${typeof value === "object" ? xml(value) : escaped(value)}</${name}>`;
const xml = (fields) =>
  Object.entries(fields)
    .flatMap(([name, values]) => [values ?? []].flat().map((value) => element(name, value)))
    .join("");
const result = (fields) => [200, xml({ Result: fields }), { etag: "1" }];
export const refusal = (status, Code, Message = "no") => [status, xml({ Error: { Code, Message } })];

/** `root` is the path under which the bucket is served. `refuse` may answer a request in the bucket's place. */
export async function s3Server({ root = "", refuse = (_request, _query, _body) => undefined } = {}) {
  const [objects, uploads] = [new Map(), new Map()];

  function list(query) {
    const [prefix, delimiter] = [query.get("prefix") ?? "", query.get("delimiter")];
    const entryOf = (key) => key.slice(0, (delimiter && key.indexOf(delimiter, prefix.length) + 1) || undefined);
    const all = [...new Set([...objects.keys()].filter((key) => key.startsWith(prefix)).map(entryOf))];
    const start = Number(query.get("continuation-token"));
    const end = start + Number(query.get("max-keys") ?? 1000);
    const page = all.slice(start, end);
    return result({
      IsTruncated: end < all.length,
      NextContinuationToken: end < all.length ? end : undefined,
      Contents: page.flatMap((key) => objects.get(key)?.listed ?? []),
      CommonPrefixes: page.filter((key) => !objects.has(key)).map((Prefix) => ({ Prefix })),
    });
  }

  function commit(Key, bytes, described, { "if-none-match": onlyIfAbsent }) {
    if (onlyIfAbsent && objects.has(Key)) return refusal(412, "PreconditionFailed");
    const metadata = Object.entries(described).filter(([name]) => name.startsWith("x-amz-meta-"));
    objects.set(Key, {
      bytes,
      listed: { Key, Size: bytes.length, LastModified: new Date().toISOString() },
      headers: { ...Object.fromEntries(metadata), "last-modified": new Date().toUTCString() },
    });
    return result({ ETag: 1 });
  }

  function reply({ method, headers }, { pathname, searchParams: query }, body) {
    if (!pathname.startsWith(root)) return refusal(404, "NoSuchBucket");
    const [Key, id] = [decodeURIComponent(pathname.slice(root.length + 1)), query.get("uploadId")];
    if (query.has("session")) {
      const Expiration = new Date(Date.now() + 300_000).toISOString();
      return result({ Credentials: { AccessKeyId: "a", SecretAccessKey: "b", SessionToken: "c", Expiration } });
    }
    if (query.has("list-type")) return list(query);
    if (query.has("uploads") && method === "GET") {
      const open = [...uploads].map(([UploadId, upload]) => ({ UploadId, Key: upload.Key }));
      return result({ Upload: open.filter((upload) => upload.Key.startsWith(query.get("prefix") ?? "")) });
    }
    if (query.has("uploads")) {
      const UploadId = randomUUID();
      uploads.set(UploadId, { Key, headers, parts: [] });
      return result({ UploadId });
    }
    if (id) {
      const upload = uploads.get(id);
      if (!upload) return refusal(404, "NoSuchUpload");
      if (method === "PUT") return ((upload.parts[query.get("partNumber") - 1] = body), result({}));
      uploads.delete(id);
      return method === "DELETE" ? [204] : commit(Key, Buffer.concat(upload.parts), upload.headers, headers);
    }
    if (method === "PUT") return commit(Key, body, headers, headers);
    if (method === "DELETE") return (objects.delete(Key), [204]);
    const object = objects.get(Key);
    if (!object) return refusal(404, "NoSuchKey");
    return [200, object.bytes, { ...object.headers, "content-length": object.bytes.length }];
  }

  const server = createServer((request, response) => {
    buffer(request).then(
      (body) => {
        const url = new URL(request.url, "http://store");
        const [status, content, headers] = refuse(request, url.searchParams, body) ?? reply(request, url, body);
        response.writeHead(status, headers).end(content);
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { port: server.address().port, objects, uploads };
}

/** What a directory bucket refuses. It also refuses an upload that nothing protects from damage on the way. */
export function asDirectoryBucket({ method, headers }, query, body) {
  if (headers["content-md5"]) return refusal(501, "NotImplemented");
  if (!/(^|\/)$/.test(query.get("prefix") ?? "")) return refusal(400, "InvalidRequest");
  if (method === "PUT" && headers["x-amz-content-sha256"] !== hash("sha256", body)) return refusal(400, "BadDigest");
  return undefined;
}
