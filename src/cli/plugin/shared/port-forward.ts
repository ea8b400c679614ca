/** Connects to a Pod's port through the API server. No NetworkPolicy applies to such a connection. */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { type Duplex, duplexPair, pipeline } from "node:stream";
import { WebSocketHandler } from "@kubernetes/client-node/dist/web-socket-handler.js";
import type { Pod } from "../../../framework/index.ts";
import type { Session } from "./session.ts";

export class ForwardingForbidden extends Error {}

export async function forward({ kubeConfig }: Session, { metadata }: Pod, port: number): Promise<Duplex> {
  const [near, far] = duplexPair();
  const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/portforward?ports=${port}`;
  // Channel 0 carries data and channel 1 errors. Each begins by repeating the port.
  const begun = new Set<number>();
  const receive = (channel: number, data: Buffer) => {
    const payload = begun.has(channel) ? data : data.subarray(2);
    begun.add(channel);
    if (payload.length > 0 && channel === 0) far.write(payload);
    else if (payload.length > 0) near.destroy(new Error(`nothing answers on port ${port}`));
    return true;
  };
  const socket = await new WebSocketHandler(kubeConfig).connect(path, null, receive).catch(({ message }: Error) => {
    throw message.endsWith("403")
      ? new ForwardingForbidden("RBAC does not allow you to get pods/portforward")
      : new Error(message);
  });
  WebSocketHandler.handleStandardInput(socket, far);
  socket.on("close", () => far.end());
  return near.on("close", () => socket.terminate());
}

/** Listens on loopback as `kubectl port-forward` does, for a client that can only dial an address. */
export async function listenFor(session: Session, pod: Pod, port: number): Promise<{ address: string } & Disposable> {
  const server = createServer({ noDelay: true }, (local) => {
    local.on("error", () => {});
    forward(session, pod, port).then(
      (remote) => pipeline(local, remote, local, () => remote.destroy()),
      () => local.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, [Symbol.dispose]: () => server.close() };
}
