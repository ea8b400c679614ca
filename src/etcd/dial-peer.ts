import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";
import type { Endpoint } from "./connection.ts";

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
