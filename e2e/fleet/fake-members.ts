// Fake etcd members: the simulation's model of etcd, served over etcd's gRPC protocol and over HTTP.
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { loadSync } from "@grpc/proto-loader";
import { inProject } from "../../scripts/project.ts";
import type { Json } from "../lab/api.ts";

const protocol: Json = loadSync(inProject("node_modules/etcd3/proto/rpc.proto"), { keepCase: true, longs: String });
const decimal = (id = "0") => BigInt(`0x${id}`).toString();
const hex = (id: string) => BigInt(id).toString(16);

export const answers: Record<string, (admin: Json, at: object, request: Json) => Promise<Json>> = {
  async Status(admin, at) {
    const { id, clusterID, leaderID, version, revision, learner } = await admin.status(at);
    const header = { member_id: decimal(id), cluster_id: decimal(clusterID), revision };
    return { header, leader: decimal(leaderID), version, isLearner: learner, dbSize: 20_480, dbSizeInUse: 16_384 };
  },
  async MemberList(admin, at) {
    const listed = ({ id, name, peerURL, learner }: Json) => ({
      ID: decimal(id),
      name,
      peerURLs: [peerURL],
      isLearner: learner,
    });
    return { members: (await admin.members(at)).map(listed) };
  },
  Range: async (admin, at) => ((await admin.hasQuorum(at)) ? {} : Promise.reject(new Error("no leader"))),
  Alarm: async () => ({}),
  HashKV: async (admin, at) => ({ header: (await answers.Status!(admin, at, {})).header, hash: 1 }),
  MemberAdd: (admin, at, { peerURLs, isLearner }) => admin.add(at, peerURLs[0], isLearner ? "learner" : "voter"),
  MemberPromote: (admin, at, { ID }) => admin.promote(at, hex(ID)),
  MemberRemove: (admin, at, { ID }) => admin.remove(at, hex(ID)),
  MoveLeader: (admin, at, { targetID }) => admin.moveLeader(at, hex(targetID)),
};

async function answer(admin: Json, address: string, path: string, message: Buffer): Promise<Buffer> {
  const [, service = "", name = ""] = path.split("/");
  const { requestDeserialize, responseSerialize } = protocol[service][name];
  return framed(responseSerialize((await answers[name]!(admin, { address }, requestDeserialize(message))) ?? {}));
}

function framed(reply: Buffer): Buffer {
  const length = Buffer.alloc(5);
  length.writeUInt32BE(reply.length, 1);
  return Buffer.concat([length, reply]);
}

/** As long as those of etcd 3.6, and with the series that the probes read at the end. */
const metrics = [
  ...Array.from(
    { length: 1400 },
    (_, index) =>
      `grpc_server_handled_total{grpc_code="OK",grpc_method="Method${index}",grpc_service="etcdserverpb.KV",grpc_type="unary"} 0`,
  ),
  "etcd_disk_wal_fsync_duration_seconds_sum 0.05",
  "etcd_disk_wal_fsync_duration_seconds_count 20",
  "go_memstats_heap_alloc_bytes 8e+06\n",
].join("\n");

export const pages: Record<string, string | undefined> = {
  "/health": '{"health":"true","reason":""}',
  "/metrics": metrics,
};

interface Reply {
  send(message: object): void;
  end(): void;
  closed: Promise<unknown>;
}

/** The calls that answer with a stream. */
export const streams: Record<string, (admin: Json, at: object, request: Json, reply: Reply) => Promise<void>> = {};

function answerWithStream(
  stream: http2.ServerHttp2Stream,
  head: http2.OutgoingHttpHeaders,
  method: Json,
  serve: (request: Json, reply: Reply) => Promise<void>,
): void {
  const reply: Reply = {
    send: (message) => stream.writable && stream.write(framed(method.responseSerialize(message))),
    end: () => void stream.end(),
    closed: new Promise((closed) => stream.on("close", closed)),
  };
  stream.respond(head, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 }));
  stream.once(
    "data",
    (request: Buffer) =>
      void serve(method.requestDeserialize(request.subarray(5)), reply).catch(() => stream.destroy()),
  );
}

/**
 * `adminAt` returns nothing for a member that must not answer. The returned function starts listening on one more IP.
 */
export function serveMembers(adminAt: (ip: string) => Json): (ip: string) => net.Server {
  const server = http2.createServer().on("stream", (stream, headers) => {
    const address = headers[":authority"] ?? "";
    const admin = adminAt(address.split(":")[0] ?? "");
    stream.on("error", () => undefined);
    if (!admin) return;
    const head = { ":status": 200, "content-type": "application/grpc" };
    const [, service = "", name = ""] = (headers[":path"] ?? "").split("/");
    if (streams[name])
      return answerWithStream(stream, head, protocol[service][name], streams[name].bind(null, admin, { address }));
    buffer(stream)
      .then((request) => answer(admin, address, headers[":path"] ?? "", request.subarray(5)))
      .then(
        (reply) => {
          stream.respond(head, { waitForTrailers: true });
          stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(reply);
        },
        (error: Error) =>
          stream.respond({ ...head, "grpc-status": 14, "grpc-message": encodeURI(error.message) }, { endStream: true }),
      )
      .catch(() => undefined);
  });
  const plainServer = http.createServer(({ url = "", socket }, response) => {
    const page = pages[url.split("?")[0] ?? ""];
    if (adminAt(socket.localAddress ?? "")) response.writeHead(page ? 200 : 404).end(page);
  });
  // As in etcd, both protocols share the port.
  function accept(socket: net.Socket) {
    socket
      .on("error", () => undefined)
      .once("readable", () => {
        const start: Buffer | null = socket.read();
        if (!start) return void socket.destroy();
        socket.unshift(start);
        (start.toString("latin1", 0, 3) === "PRI" ? server : plainServer).emit("connection", socket);
      });
  }
  return (ip) => net.createServer({ noDelay: true }, accept).listen(2379, ip);
}
