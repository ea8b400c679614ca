// Keeps a Pod's outgoing queue filled with packets for its own node's discard port, while a file exists. The socket's
// buffer limits how many of them wait, so the queue never overflows.
import dgram from "node:dgram";
import fs from "node:fs";
import { isIPv6 } from "node:net";

const [node = "", flag = ""] = process.argv.slice(2);
const socket = dgram.createSocket({ type: isIPv6(node) ? "udp6" : "udp4", sendBufferSize: 200_000 });
const packet = Buffer.alloc(1400);
const send = (): void => socket.send(packet, 9, node, send);
send();
setInterval(() => fs.existsSync(flag) || process.exit(), 250);
