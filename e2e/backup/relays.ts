// Proxies between the operator and a real store or etcd, which inject faults.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { pipeline, Transform } from "node:stream";
import { controlAddress } from "../lab/layout.ts";
import { defer } from "../support/index.ts";

/** `mute` lets the request through and withholds the answer; `cut` breaks the connection instead of answering. */
type Handling = "pass" | "hold" | "mute" | "cut" | "refuse";

const ignore = () => undefined;

export async function listen(server: net.Server): Promise<string> {
  const sockets = new Set<net.Socket>();
  server.on("connection", (socket: net.Socket) => sockets.add(socket.on("error", ignore)));
  defer(() => server.close() && sockets.forEach((socket) => socket.destroy()));
  await once(server.listen(0, controlAddress), "listening");
  return `${controlAddress}:${(server.address() as net.AddressInfo).port}`;
}

function forward(url: URL, request: http.IncomingMessage, answer: (reply: http.IncomingMessage) => void) {
  const { method, headers } = request;
  pipeline(request, http.request(url, { method, headers }, answer).on("error", ignore), ignore);
}

/** `pipeline` throws if its destination has closed. */
const copyTo = (response: http.ServerResponse) => (reply: http.IncomingMessage) => {
  if (response.destroyed) reply.destroy();
  else pipeline(reply, response.writeHead(reply.statusCode!, reply.headers), ignore);
};

export const isPart = ({ url }: http.IncomingMessage) => /partNumber=|comp=block(&|$)/.test(url!);
export const isCommit = ({ url, method }: http.IncomingMessage) =>
  (method === "POST" && url!.includes("uploadId=")) || url!.includes("comp=blocklist");

/** The Host header passes unchanged, so signatures still hold. `handling` may be replaced at any time. */
export async function storeRelay(
  target: string,
  handling: (request: http.IncomingMessage) => Handling = () => "pass",
  tls?: https.ServerOptions,
) {
  const held: (() => void)[] = [];
  /** `release` lets the requests that are held go through. */
  const relay = { endpoint: "", handling, intercepted: 0, release: () => held.splice(0).forEach((pass) => pass()) };
  const handle: http.RequestListener = (request, response) => {
    const url = new URL(request.url!, target);
    const chosen = relay.handling(request);
    if (chosen === "pass") return forward(url, request, copyTo(response));
    if (chosen === "mute") return forward(url, request, () => relay.intercepted++);
    relay.intercepted++;
    if (chosen === "hold") held.push(() => forward(url, request, copyTo(response)));
    if (chosen === "cut") forward(url, request, () => response.destroy());
    if (chosen === "refuse") request.resume().on("end", () => response.writeHead(503).end());
  };
  const address = await listen(tls ? https.createServer(tls, handle) : http.createServer(handle));
  relay.endpoint = `${tls ? "https" : "http"}://${address}${new URL(target).pathname.replace(/\/$/, "")}`;
  return relay;
}

/** An HTTP proxy, which notes the `host:port` of all that it carries. */
export async function proxy() {
  const carried = new Set<string>();
  const server = http.createServer((request, response) => {
    carried.add(new URL(request.url!).host);
    forward(new URL(request.url!), request, copyTo(response));
  });
  server.on("connect", ({ url }, socket) => {
    const { host, hostname, port } = new URL(`http://${url}`);
    carried.add(host);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, net.connect(Number(port), hostname), socket, ignore);
  });
  return { address: await listen(server), carried };
}

/** Changes one byte of each connection's replies, where they first hold `marker`. */
export function corruptingRelay(host: string, marker: string): Promise<string> {
  const server = net.createServer((socket) => {
    let done = false;
    const corrupt = new Transform({
      transform(chunk: Buffer, _, next) {
        const at = done ? -1 : chunk.indexOf(marker);
        if (at >= 0) [chunk[at], done] = [0, true];
        next(null, chunk);
      },
    });
    pipeline(socket, net.connect(2379, host), corrupt, socket, ignore);
  });
  return listen(server);
}

/**
 * Lets Pods reach an etcd on loopback. `to` closes every connection and switches to another address, or refuses new
 * connections if it is given none.
 */
export async function etcdRelay(first: string) {
  let target: string | undefined = first;
  const open = new Set<net.Socket>();
  const server = net.createServer({ noDelay: true }, (socket) => {
    if (!target) return void socket.destroy();
    const { hostname: host, port } = new URL(`http://${target}`);
    open.add(socket);
    pipeline(socket, net.connect({ host, port: Number(port), noDelay: true }), socket, () => open.delete(socket));
  });
  return {
    source: { etcdEndpoints: [await listen(server)] },
    to(address?: string) {
      target = address;
      for (const socket of open) socket.destroy();
    },
  };
}
