// Starts a second lab, and joins it to a test in the first through two Unix sockets in the folder that is its argument.
// Both labs use the same addresses, so there can be no route between them. It ends when the test stops listening.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { pipeline } from "node:stream";
import { controlAddress } from "../lab/layout.ts";
import { runOnKubernetes } from "../support/kubernetes.ts";

const folder = process.argv[2]!;
if (!process.env.E2E_IMAGE) await runOnKubernetes([process.execPath, import.meta.filename, folder], { nodes: 1 });

const join = (a: net.Socket, b: net.Socket) => (a.destroyed ? b.destroy() : pipeline(a, b, a, () => undefined));

// A connection from the test begins with a line of 64 bytes, which says where in this lab it is to lead.
const inward = net.createServer((socket) =>
  socket
    .on("error", () => undefined)
    .once("readable", () => {
      const { host, port } = JSON.parse(String(socket.read(64) ?? "{}"));
      if (!host) return void socket.destroy();
      const far = net.connect({ host, port, noDelay: true }, () => socket.write("+", () => join(socket, far)));
      return void far.on("error", () => socket.destroy());
    }),
);
const store = net.createServer({ noDelay: true }, (socket) => join(socket, net.connect(`${folder}/store`)));
await Promise.all([
  once(inward.listen(`${folder}/lab`), "listening"),
  once(store.listen(0, controlAddress), "listening"),
]);

const storeEndpoint = `http://${controlAddress}:${(store.address() as net.AddressInfo).port}`;
const test = net.connect(`${folder}/test`).resume();
test.write(JSON.stringify({ storeEndpoint, kubeconfig: fs.readFileSync(process.env.KUBECONFIG!, "utf8") }));
await once(test, "close");
process.exit();
