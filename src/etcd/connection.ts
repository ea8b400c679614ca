/** Opens connections to one etcd member, without the retries that would repeat a membership change. */
import { once } from "node:events";
import { isIP } from "node:net";
import net from "node:net";
import tls from "node:tls";
import { Channel, type ChannelCredentials, type ChannelOptions, type Client, type Metadata } from "@grpc/grpc-js";
import { Etcd3, type IOptions } from "etcd3";
import { Login, useLogin } from "./login.ts";

export interface ClientCredentials {
  ca: Buffer;
  cert: Buffer;
  key: Buffer;
}

export interface Endpoint {
  /** `host:port`, with an IPv6 address in brackets. */
  address: string;
  /** Where the member serves its metrics over plain HTTP, if its client port serves only gRPC. */
  metricsAddress?: string;
  /** For an etcd that may have authentication on, and that does not know the caller by a client certificate. */
  login?: Login;
  tls?: ClientCredentials & {
    /** The name that the certificate must carry, when the address is not that name. */
    serverName?: string;
  };
}

type Policy = NonNullable<NonNullable<IOptions["faultHandling"]>["global"]>;
const noRetries = { execute: async (call: () => unknown) => call() } as unknown as Policy;

/** One channel for all of etcd3's services, which would otherwise each open a socket and close it after any error. */
class SharedChannel extends Channel {
  override close(): void {}

  release(): void {
    super.close();
  }
}

/** Naming the address family spares gRPC from setting up a DNS resolver. */
function targetOf(address: string): string {
  const family = isIP(address.replace(/^\[|\]?:\d+$/g, ""));
  return family ? `ipv${family}:${address}` : address;
}

/** The caller disposes of the connection or closes it, and passes a deadline with every call. */
export function connect(
  { address, tls, login }: Endpoint,
  { largestMessage = 8 * 1024 * 1024 } = {},
): Etcd3 & Disposable {
  let channel: SharedChannel | undefined;
  const grpcOptions: ChannelOptions = {
    "grpc.enable_http_proxy": 0,
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": largestMessage,
    // A shared subchannel would pass one connection's back-off on to its successor.
    "grpc.use_local_subchannel_pool": 1,
    "grpc-node.flow_control_window": Math.min(largestMessage / 2, 4 * 1024 * 1024),
    ...(tls?.serverName && { "grpc.ssl_target_name_override": tls.serverName }),
    channelFactoryOverride: (_: string, credentials: ChannelCredentials, options: ChannelOptions) =>
      (channel ??= new SharedChannel(targetOf(address), credentials, options)),
  };
  const etcd = new Etcd3({
    hosts: `${tls ? "https" : "http"}://${address}`,
    credentials: tls && { rootCertificate: tls.ca, certChain: tls.cert, privateKey: tls.key },
    faultHandling: { global: noRetries, host: () => noRetries },
    grpcOptions,
  });
  if (login) useLogin(etcd, address, login);
  const closeServices = etcd.close.bind(etcd);
  function close() {
    closeServices();
    channel?.release();
  }
  return Object.assign(etcd, { close, [Symbol.dispose]: close });
}

export interface GrpcClient<Methods> {
  client: Client & Methods;
  metadata: Metadata;
}

/** Reaches beneath etcd3, for the calls that it lacks or gets wrong. `metadata` carries the login's token. */
export const withGrpcClient = <T, Methods = unknown>(
  etcd: Etcd3,
  service: "Maintenance" | "Watch",
  call: (grpc: GrpcClient<Methods>) => T | Promise<T>,
) => etcd.maintenance["client"].withConnection(service, call) as Promise<T>;

/** Converts an ID from the decimal that gRPC returns to the hexadecimal that etcdctl prints. */
export const hexID = (id: string) => BigInt(id).toString(16);

export const within = (milliseconds: number) => ({ deadline: Date.now() + milliseconds });

/**
 * Opens and closes a connection to a member's peer port. Under TLS 1.2 both sides check each other's CA within the
 * handshake. No request is sent, because etcd would go on to refuse the caller's address, which is not a member's.
 */
export async function dialPeer({ address, tls: credentials }: Endpoint, signal: AbortSignal): Promise<void> {
  const { hostname, port } = new URL(`etcd://${address}`);
  const target = { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
  const socket = credentials
    ? tls.connect({ ...target, ...credentials, servername: credentials.serverName, maxVersion: "TLSv1.2" })
    : net.connect(target);
  try {
    await once(socket, credentials ? "secureConnect" : "connect", { signal });
  } catch (error) {
    // A member that demands TLS 1.3 is reachable, and only the first learner will show whether it trusts the CA.
    if ((error as { code?: string }).code !== "ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION") throw error;
  } finally {
    socket.on("error", () => undefined).destroy();
  }
}
