// Faults that MinIO and Azurite cannot be made to show, staged by a server on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { StorageError } from "../../src/stores/error.ts";
import { openStore } from "../../src/stores/open.ts";
import { partSize } from "../../src/stores/parts.ts";
import { putOrKeep } from "../../src/stores/store.ts";

const configs = {
  S3: { type: "S3", forcePathStyle: true, credentials: { accessKeyId: "a", secretAccessKey: "b" } },
  ABS: { type: "ABS", credentials: { sas: "sig=hunter2" } },
  GCS: { type: "GCS", credentials: { token: "token" } },
};

async function storeThat(type, answer, signal = new AbortController().signal) {
  const server = createServer((request, response) => request.resume().on("end", () => answer(request, response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${server.address().port}${type === "ABS" ? "/account" : ""}`;
  const store = await openStore({ ...configs[type], endpoint, bucket: "bucket", origin: 'Secret "key"' }, signal);
  onTestFinished(() => {
    store.close();
    server.close().closeAllConnections();
  });
  return store;
}

const refuse = (response, status, code) =>
  response
    .writeHead(status, { "content-type": "application/xml" })
    .end(`<Error><Code>${code}</Code><Message>no</Message></Error>`);
const put = (store) => store.put("key", Readable.from([Buffer.from("data")]), { metadata: {}, overwrite: false });

describe.each(["S3", "ABS"])("%s", { timeout: 60_000 }, (type) => {
  test("a download that breaks off is a temporary failure, not a short object", async () => {
    const store = await storeThat(type, (_, response) => {
      response.writeHead(200, { "content-length": 100, etag: "1" }).write("part", () => response.destroy());
    });
    await expect(buffer(store.get("key"))).rejects.toMatchObject({ reason: "StoreUnreachable", permanent: false });
  });

  test("a download that stalls ends when the signal aborts", async () => {
    const stop = new AbortController();
    const stall = (_, response) => response.writeHead(200, { "content-length": 100, etag: "1" }).write("part");
    const chunks = (await storeThat(type, stall, stop.signal)).get("key");
    await chunks.next();
    const next = chunks.next();
    stop.abort(new Error("enough"));
    await expect(next).rejects.toThrow("enough");
  });

  test("a single 503 is retried", async () => {
    let requests = 0;
    const store = await storeThat(type, (_, response) =>
      requests++ === 0
        ? refuse(response, 503, "SlowDown")
        : response.writeHead(type === "S3" ? 200 : 201, { etag: "1" }).end(),
    );
    await put(store);
    expect(requests).toBe(type === "S3" ? 2 : 3);
  });

  test("a store that keeps failing is a temporary failure, whose message holds no secret", async () => {
    const error = await put(await storeThat(type, (_, response) => refuse(response, 500, "InternalError"))).catch(
      (e) => e,
    );
    expect(error).toMatchObject({ reason: "StoreFailed", permanent: false });
    expect(error.message).toMatch(/failed to write "bucket\/key" \(InternalError(?!.*hunter2)/);
  });

  test("a web server that is not a store gives an error about the endpoint", async () => {
    const store = await storeThat(type, (_, response) =>
      response.writeHead(404, { "content-type": "text/html" }).end("<html>"),
    );
    await expect(store.stat("key")).rejects.toThrow(/127\.0\.0\.1.* refused to read .*check the endpoint/);
  });
});

describe.each(["S3", "ABS", "GCS"])("an answer of %s is not taken for an empty listing", (type) => {
  test.for([
    ["a login page", { "content-type": "text/html" }, "<html><body>Log in</body></html>"],
    ["empty", {}, ""],
    ["compressed unasked", { "content-type": "application/json", "content-encoding": "gzip" }, gzipSync("{}")],
  ])("if it is %s", async ([, headers, body]) => {
    const store = await storeThat(type, (_, response) => response.writeHead(200, headers).end(body));

    await expect(Array.fromAsync(store.list("key"))).rejects.toBeInstanceOf(StorageError);
    await expect(Array.fromAsync(store.folders("key/"))).rejects.toBeInstanceOf(StorageError);
  });
});

test("a login page is not taken for the description of an object in GCS", async () => {
  const store = await storeThat("GCS", (_, response) => response.setHeader("content-type", "text/html").end("<html>"));

  await expect(store.stat("key")).rejects.toMatchObject({ reason: "RequestRefused" });
});

test("an S3 listing that is cut short, with no way to go on, is not taken for the whole", async () => {
  const store = await storeThat("S3", (_, response) =>
    response.end("<Result><IsTruncated>true</IsTruncated><Contents><Key>key</Key></Contents></Result>"),
  );

  await expect(Array.fromAsync(store.list("key"))).rejects.toMatchObject({ reason: "RequestRefused" });
});

test("an S3 store without conditional writes is still written to", async () => {
  const conditions = [];
  const store = await storeThat("S3", ({ headers }, response) => {
    conditions.push(headers["if-none-match"]);
    return headers["if-none-match"]
      ? refuse(response, 501, "NotImplemented")
      : response.writeHead(200, { etag: "1" }).end();
  });
  await put(store);
  expect(conditions).toEqual(["*", undefined]);
}, 60_000);

test("a web server that answers 200 to everything is not taken for an S3 store that holds the backup", async () => {
  const store = await storeThat("S3", (_, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end("<html></html>"),
  );
  await expect(put(store)).rejects.toThrow("does not answer as an S3 store does");
}, 60_000);

describe("an S3 upload in parts leaves nothing unfinished", { timeout: 60_000 }, () => {
  async function uploadWhere(created, signal?, received = (store) => store()) {
    const open = new Set();
    let ids = 0;
    const answer = ({ method, url }, response) => {
      const query = new URL(url, "http://store").searchParams;
      const xml = (body) => response.writeHead(200, { etag: "1" }).end(`<Result>${body}</Result>`);
      const listed = (id) => `<Upload><Key>key</Key><UploadId>${id}</UploadId></Upload>`;
      if (method === "GET") return xml([...open].map(listed).join(""));
      if (query.has("uploads")) {
        const id = String(++ids);
        open.add(id);
        return created(id, response, () => xml(`<UploadId>${id}</UploadId>`));
      }
      // As in MinIO, a part that is stored after the abort brings its upload back.
      if (method === "PUT") return received(() => (open.add(query.get("uploadId")), xml("")));
      open.delete(query.get("uploadId"));
      return xml("<ETag>1</ETag>");
    };
    const store = await storeThat("S3", answer, signal);
    const error = await store.put("key", Readable.from([Buffer.alloc(partSize)]), { metadata: {} }).catch(String);
    return { error, created: ids, open };
  }

  test("when it is stopped before its ID has come", async () => {
    const stop = new AbortController();
    const stopFirst = (_id, _response, answer) => (stop.abort(new Error("enough")), setTimeout(() => answer(), 50));
    expect(await uploadWhere(stopFirst, stop.signal)).toEqual({ error: "Error: enough", created: 1, open: new Set() });
  });

  test("when it is stopped while the store is writing a part", async () => {
    const [stop, stored] = [new AbortController(), Promise.withResolvers()];
    const slowly = (store) => (stop.abort(new Error("enough")), setTimeout(() => stored.resolve(store()), 200));
    const { error, open } = await uploadWhere((_id, _response, answer) => answer(), stop.signal, slowly);
    await stored.promise;
    expect([error, [...open]]).toEqual(["Error: enough", []]);
  });

  test("when its first ID is lost on the way", async () => {
    const loseFirst = (id, response, answer) => (id === "1" ? response.destroy() : answer());
    expect(await uploadWhere(loseFirst)).toEqual({ error: undefined, created: 2, open: new Set() });
  });
});

test.each(["S3", "ABS"])("a listing of %s that never ends is cut off", async (type) => {
  const store = await storeThat(type, (_, response) => {
    const more = () => response.destroyed || response.write("<Contents>".repeat(10_000), more);
    response.writeHead(200, { "content-type": "application/xml" }).write("<Result>", more);
  });

  await expect(Array.fromAsync(store.list("key"))).rejects.toThrow("larger than 4 MiB");
});

test("an upload that old Ceph answers with an empty ETag counts once the object is seen", async () => {
  const store = await storeThat("S3", ({ method }, response) =>
    response.writeHead(200, { etag: "", "content-length": method === "HEAD" ? 4 : 0 }).end(),
  );

  await expect(put(store)).resolves.toBeUndefined();
});

test.each([
  ["ABS", 409, "BlobImmutableDueToPolicy", put, "ObjectExists"],
  ["ABS", 409, "BlobImmutableDueToLegalHold", (store) => store.remove("key"), "ObjectLocked"],
  ["ABS", 409, "BlobArchived", (store) => buffer(store.get("key")), "ObjectArchived"],
  ["S3", 403, "InvalidObjectState", (store) => buffer(store.get("key")), "ObjectArchived"],
])("%s's answer %i %s has a reason of its own", async (type, status, code, request, reason) => {
  const store = await storeThat(type, (_, response) =>
    refuse(response.setHeader("x-ms-error-code", code), status, code),
  );

  await expect(request(store)).rejects.toMatchObject({ reason });
});

test("a segment or tie that an immutable container already holds counts as written", async () => {
  const store = await storeThat("ABS", (_, response) => refuse(response, 409, "BlobImmutableDueToPolicy"));

  await expect(putOrKeep(store, "key", Buffer.from("data"))).resolves.toBeUndefined();
});

test.each([true, false])(
  "S3 parts carry a signed digest, whether or not the bucket accepts unsigned payloads: %s",
  async (accepts) => {
    const stored = [];
    const store = await storeThat("S3", ({ method, headers }, response) => {
      if (method !== "PUT") return response.end("<Result><UploadId>1</UploadId><ETag>1</ETag></Result>");
      const isUnsigned = headers["x-amz-content-sha256"] === "UNSIGNED-PAYLOAD";
      if (isUnsigned && !accepts) return refuse(response, 403, "AccessDenied");
      stored.push({ isUnsigned, signsDigest: /SignedHeaders=\S*content-md5/.test(headers.authorization) });
      return response.writeHead(200, { etag: "1" }).end();
    });
    await store.put("key", Readable.from([Buffer.alloc(partSize + 1)]), { metadata: {}, overwrite: true });
    expect(stored).toEqual([0, 1].map(() => ({ isUnsigned: accepts, signsDigest: true })));
  },
);
