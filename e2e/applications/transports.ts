// The two ways in which an application talks to etcd. Each uses only what an EtcdUser's Secret holds, keeps its
// connections open, and sends a request once.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { Etcd3 } from "etcd3";
import type { Json } from "../lab/api.ts";
import { endpointsIn, type Files } from "./verbs.ts";

/** Each call's service and method in gRPC, and its path in the JSON gateway. */
const calls = {
  authenticate: ["Auth", "authenticate", "auth/authenticate"],
  put: ["KV", "put", "kv/put"],
  range: ["KV", "range", "kv/range"],
  compact: ["KV", "compact", "kv/compaction"],
  grant: ["Lease", "leaseGrant", "lease/grant"],
  keepAlive: ["Lease", "leaseKeepAlive", "lease/keepalive"],
  watch: ["Watch", "watch", "watch"],
} as const;

export type Call = keyof typeof calls;

/** Keys and values are Buffers in requests. Answers have Buffers over gRPC, and base64 through the gateway. */
export interface Transport extends Disposable {
  send(call: Call, request: object, token?: string): Promise<Json>;
  stream(call: Call, request: object, signal: AbortSignal, token?: string): AsyncIterable<Json>;
}

/** Like Go's client, it holds a connection to each endpoint and uses them in turn. */
export async function grpc(files: Files, timeout: number): Promise<Transport> {
  const endpoints = await endpointsIn(files);
  const [{ url, address }] = endpoints as [(typeof endpoints)[0]];
  const [ca, cert, key] = ["ca.crt", "tls.crt", "tls.key"].map((name) => files[name] && Buffer.from(files[name]));
  const target = `${address.startsWith("[") ? "ipv6" : "ipv4"}:${endpoints.map((each) => each.address).join()}`;
  const client = new Etcd3({
    hosts: `${url.protocol}//${target}`,
    credentials: url.protocol === "https:" ? { rootCertificate: ca, certChain: cert, privateKey: key } : undefined,
    grpcOptions: {
      "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
      "grpc.max_reconnect_backoff_ms": 2000,
      "grpc.enable_http_proxy": 0,
      "grpc.ssl_target_name_override": url.hostname,
    },
  } as Json);
  async function methodFor(call: Call, token?: string) {
    const [service, name] = calls[call];
    const { client: stub, metadata } = await (client as Json).pool.withConnection(service, (given: Json) => given);
    if (token) metadata.set("token", token);
    metadata.setOptions({ waitForReady: true });
    return { method: stub[name].bind(stub), metadata };
  }
  return {
    async send(call, request, token) {
      const { method, metadata } = await methodFor(call, token);
      return promisify(method)(request, metadata, { deadline: Date.now() + timeout });
    },
    async *stream(call, request, signal, token) {
      const { method, metadata } = await methodFor(call, token);
      const stream = method(metadata).on("error", () => undefined);
      const cancel = () => stream.cancel();
      signal.addEventListener("abort", cancel);
      try {
        stream.write(request);
        yield* stream;
      } finally {
        signal.removeEventListener("abort", cancel);
        cancel();
      }
    },
    [Symbol.dispose]: () => client.close(),
  };
}

function inBase64(this: Json, name: string, value: unknown) {
  return Buffer.isBuffer(this[name]) ? this[name].toString("base64") : value;
}

/** This is the least that Patroni allows. */
const connectTimeout = 1000;

/** Like Patroni, it stays with one endpoint, and takes the next when that fails. */
export async function gateway(files: Files, timeout: number): Promise<Transport> {
  const endpoints = await endpointsIn(files);
  const { protocol } = endpoints[0]!.url;
  const tls = { ca: files["ca.crt"], cert: files["tls.crt"], key: files["tls.key"] };
  const library = protocol === "https:" ? https : http;
  const agent = new library.Agent({ keepAlive: true, ...tls });
  let current = 0;

  async function post(call: Call, body: object, signal: AbortSignal, token?: string, tries = endpoints.length) {
    const index = current;
    const { url, address } = endpoints[index]!;
    const headers = { host: url.host, ...(token && { authorization: token }) };
    const request = library.request(`${protocol}//${address}/v3/${calls[call][2]}`, {
      method: "POST",
      agent,
      headers,
      signal,
    });
    request.on("error", () => undefined).end(JSON.stringify(body, inBase64));
    // Linux limits how often it says that a Service has no endpoint, so a connection can hang instead of being refused.
    const unanswered = Object.assign(new Error("connect ETIMEDOUT"), { syscall: "connect" });
    setTimeout(() => request.socket?.connecting && request.destroy(unanswered), connectTimeout).unref();
    let response: http.IncomingMessage;
    try {
      [response] = await once(request, "response");
    } catch (error) {
      current = (index + 1) % endpoints.length;
      // Only a request that was never sent goes to the next endpoint.
      if ((error as Json).syscall === "connect" && tries > 1) return post(call, body, signal, token, tries - 1);
      throw error;
    }
    if (response.statusCode === 200) return response;
    if (response.statusCode === 503) current = (index + 1) % endpoints.length;
    throw new Error(await text(response));
  }
  return {
    send: async (call, request, token) =>
      JSON.parse(await text(await post(call, request, AbortSignal.timeout(timeout), token))),
    async *stream(call, request, signal, token) {
      // The connection may break after the caller has stopped reading.
      const lines = createInterface(await post(call, request, signal, token)).on("error", () => undefined);
      for await (const line of lines) {
        const { result, error } = JSON.parse(line);
        if (error) throw new Error(error.message);
        yield result;
      }
    },
    [Symbol.dispose]: () => agent.destroy(),
  };
}
