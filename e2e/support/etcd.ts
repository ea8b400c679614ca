// A client of etcd that shares no code with the operator's.
import { Etcd3 } from "etcd3";
import type { Json } from "../lab/api.ts";
import { dial, type Route } from "./dial.ts";

export interface ClientTls {
  ca: Buffer;
  cert: Buffer;
  key: Buffer;
  serverName: string;
}

export interface Connection extends Disposable {
  client: Etcd3;
}

/** Calls are sent once, and fail after `timeout` ms. */
export async function connect(
  target: Json,
  tls: ClientTls | undefined,
  timeout = 10_000,
  rootPassword?: string,
): Promise<Connection> {
  return connectTo(await dial(target, 2379), tls, timeout, rootPassword);
}

export async function connectTo(
  route: Route,
  tls: ClientTls | undefined,
  timeout = 10_000,
  rootPassword?: string,
): Promise<Connection> {
  const once = { execute: async (call: () => unknown) => call() } as Json;
  const client = new Etcd3({
    hosts: `${tls ? "https" : "http"}://${route.address}`,
    credentials: tls && { rootCertificate: tls.ca, certChain: tls.cert, privateKey: tls.key },
    faultHandling: { global: once, host: () => once },
    defaultCallOptions: ({ isStream }) => (isStream ? {} : { deadline: Date.now() + timeout }),
    grpcOptions: {
      // Otherwise a new client would inherit a dead connection to the same address, and its back-off.
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_http_proxy": 0,
      "grpc.max_receive_message_length": -1,
      ...(tls && { "grpc.ssl_target_name_override": tls.serverName }),
    } as Json,
  });
  const connection = {
    client,
    [Symbol.dispose]() {
      client.close();
      route.close();
    },
  };
  try {
    if (rootPassword) await logIn(client, rootPassword);
  } catch (error) {
    connection[Symbol.dispose]();
    throw error;
  }
  return connection;
}

/** etcd3's own login cannot dial an IP address under TLS, and would hide an invalid token by logging in again. */
async function logIn(client: Etcd3, password: string) {
  const { token } = await client.auth.authenticate({ name: "root", password });
  const { authenticator } = (client as Json).pool;
  const metadata = await authenticator.getMetadata();
  metadata.set("token", token);
  authenticator.getMetadata = async () => metadata.clone();
  authenticator.invalidateMetadata = () => {
    throw new Error("invalid auth token");
  };
}
