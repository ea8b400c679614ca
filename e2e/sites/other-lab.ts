// A second Kubernetes cluster, of one node. Of the first, its Pods reach only an object store.
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import os from "node:os";
import { pipeline } from "node:stream";
import { listen } from "../backup/relays.ts";
import { connectApi, type Json } from "../lab/api.ts";
import { apiPort, controlAddress, labNamed, readPlan } from "../lab/layout.ts";
import { defer, outsideLab, run } from "../support/index.ts";
import type { Place } from "../support/objects.ts";

const join = (a: net.Socket, b: net.Socket) => pipeline(a, b, a, () => undefined);

/** `storeEndpoint` leads from its Pods to `store`. */
export async function otherLab(store: string): Promise<{ place: Place; storeEndpoint: string }> {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/other-lab-`);
  const { hostname, port } = new URL(store);
  const [toStore, control] = [
    net.createServer((socket) => join(socket, net.connect(Number(port), hostname))),
    net.createServer(),
  ];
  await Promise.all([
    once(toStore.listen(`${folder}/store`), "listening"),
    once(control.listen(`${folder}/test`), "listening"),
  ]);
  const lab = labNamed(`other-${process.pid}-${Date.now() % 10_000}`);
  const ended = run(outsideLab([process.execPath, `${import.meta.dirname}/bridge.ts`, folder]), {
    env: { LAB_NAME: lab.name, E2E_IMAGE: undefined },
  });
  const [bridge] = (await Promise.race([once(control, "connection"), ended])) as [net.Socket];
  defer(async () => {
    bridge.destroy();
    await ended;
    [toStore, control].forEach((server) => server.close());
    fs.rmSync(folder, { recursive: true });
  });
  const { storeEndpoint, kubeconfig } = JSON.parse(String((await once(bridge, "data"))[0]));

  function forward(host: string, far: number) {
    const server = net.createServer({ noDelay: true }, (socket) => {
      const tunnel = net.connect(`${folder}/lab`).on("error", () => undefined);
      tunnel.write(JSON.stringify({ host, port: far }).padEnd(64));
      tunnel
        .on("close", () => socket.destroy())
        .once("data", () => (socket.destroyed ? tunnel.destroy() : join(socket, tunnel)));
    });
    return listen(server);
  }
  const forwards = new Map<string, Promise<string>>();
  async function dial(target: Json, far: number) {
    const host = target.spec.clusterIP ?? target.status.podIP;
    if (!host) throw new Error(`${target.metadata.name} has no address yet`);
    const address = forwards.get(`${host} ${far}`) ?? forward(host, far);
    forwards.set(`${host} ${far}`, address);
    return { address: await address, close: () => undefined };
  }

  const apiAddress = await forward(controlAddress, apiPort);
  fs.writeFileSync(`${folder}/kubeconfig`, kubeconfig.replace(`${controlAddress}:${apiPort}`, apiAddress));
  const api = connectApi(https, {
    host: controlAddress,
    port: Number(apiAddress.split(":")[1]),
    ca: fs.readFileSync(lab.file("api.crt")),
    headers: { authorization: `Bearer ${readPlan(lab).token}` },
  });
  return { place: { api, dial, env: { KUBECONFIG: `${folder}/kubeconfig` } }, storeEndpoint };
}
