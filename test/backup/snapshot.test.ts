import { once } from "node:events";
import { createServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { withQuorum } from "../../src/controllers/backup/access/etcd-members.ts";
import { faultOf } from "../../src/controllers/backup/model/reports.ts";
import { streamSnapshot } from "../../src/etcd/snapshot.ts";

/** Accepts every call, and never answers. */
async function silentMember() {
  const server = createServer().on("stream", (stream) => stream.on("error", () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { server, endpoint: { address: `127.0.0.1:${server.address().port}` } };
}

test("a member that falls silent does not hold a run until its time-out", async () => {
  const { endpoint } = await silentMember();
  await expect(buffer(streamSnapshot(endpoint, new AbortController().signal, { idleTimeout: 50 }))).rejects.toThrow(
    "nothing came for",
  );
});

test("a snapshot stops with the reason that its signal gives", async () => {
  const { server, endpoint } = await silentMember();
  const stop = new AbortController();
  server.on("stream", () => stop.abort(new Error("the Lease is lost")));
  await expect(buffer(streamSnapshot(endpoint, stop.signal))).rejects.toThrow("the Lease is lost");
});

test("a member that goes away in the middle is an error, not a short snapshot", async () => {
  const { server, endpoint } = await silentMember();
  server.on("stream", (stream) => {
    stream.respond({ ":status": 200, "content-type": "application/grpc" });
    // One message, whose blob is "a".
    stream.write(Buffer.from([0, 0, 0, 0, 3, 0x1a, 1, 0x61]));
  });
  const snapshot = streamSnapshot(endpoint, new AbortController().signal);
  const connected = once(server, "session");
  expect(String((await snapshot.next()).value)).toBe("a");
  (await connected)[0].destroy();
  await expect(snapshot.next()).rejects.toThrow(`the snapshot from ${endpoint.address} failed`);
});

test.for([
  [7, "etcdserver: permission denied", "EtcdAccessDenied"],
  [3, "etcdserver: user name is empty", "EtcdAccessDenied"],
  [9, "etcdserver: user name not found", "EtcdAccessDenied"],
  [14, "etcdserver: no leader", "EtcdUnreachable"],
])("a member that answers with gRPC status %i, %j, is reported as %s", async ([code, message, reason]) => {
  const { server, endpoint } = await silentMember();
  const headers = { ":status": 200, "content-type": "application/grpc", "grpc-status": code, "grpc-message": message };
  server.on("stream", (stream) => stream.respond(headers, { endStream: true }));

  const signal = new AbortController().signal;
  expect(await buffer(streamSnapshot(endpoint, signal)).catch(faultOf)).toMatchObject({
    reason: reason === "EtcdAccessDenied" ? reason : "Failed",
  });
  expect(await withQuorum([{ endpoint }]).catch(faultOf)).toMatchObject({ reason });
});
