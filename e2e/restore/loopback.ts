// Real etcd on loopback, from the lab's tools, which is far cheaper than a Pod.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import os from "node:os";
import { pipeline } from "node:stream/promises";
import { Etcd3 } from "etcd3";
import { streamSnapshot } from "../../src/etcd/snapshot.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { eventually } from "../lab/eventually.ts";
import { flags, run } from "../lab/programs.ts";

export const everyKey = { key: Buffer.of(0), range_end: Buffer.of(0) };
export const scratch = () => fs.mkdtempDisposableSync(`${os.tmpdir()}/replay-`);

const env = { ETCDCTL_API: "3" };
let started = 0;

/** Each etcd gets its own loopback address, so that none has to look for a free port. */
const freshHost = () => `127.${(process.pid % 250) + 1}.${(process.pid >> 8) % 250}.${(started++ % 250) + 1}`;

/** Starts an empty etcd, or one that etcd's own tool has restored from `snapshot`. `edit` gets that one's database file. */
export async function startEtcd(
  version,
  { snapshot = "", bump = 0, more = {}, host = freshHost(), edit = async (_database: string) => {} } = {},
) {
  const [folder, bin] = [scratch(), path.dirname(etcdProgram(version, "etcd"))];
  const [address, peer] = [`${host}:23790`, `http://${host}:23800`];
  const member = flags({
    name: "a",
    "data-dir": `${folder.path}/data`,
    "initial-cluster": `a=${peer}`,
    "initial-advertise-peer-urls": peer,
  });
  if (snapshot) {
    const tool = fs.existsSync(`${bin}/etcdutl`) ? `${bin}/etcdutl` : `${bin}/etcdctl`;
    // This has bbolt check every page of the file.
    await run([tool, "snapshot", "status", snapshot], { env });
    const bumping = bump ? [`--bump-revision=${bump}`, "--mark-compacted"] : [];
    await run([tool, "snapshot", "restore", snapshot, ...member, ...bumping], { env });
    await edit(`${folder.path}/data/member/snap/db`);
    await run([tool, "snapshot", "status", `${folder.path}/data/member/snap/db`], { env });
  }
  const settings = flags({
    "listen-peer-urls": peer,
    "listen-client-urls": `http://${address}`,
    "advertise-client-urls": `http://${address}`,
    "heartbeat-interval": 20,
    "election-timeout": 100,
    ...more,
  });
  const child = spawn(`${bin}/etcd`, [...member, ...settings], { stdio: "ignore" });
  const exited = once(child, "exit");
  let client;
  async function stop() {
    client?.close();
    child.kill("SIGKILL");
    await exited;
    folder.remove();
  }
  try {
    await eventually(async () => (await fetch(`http://${address}/version`)).ok, { interval: 25, timeout: 60_000 });
  } catch (error) {
    await stop();
    throw error;
  }
  client = new Etcd3({ hosts: address, grpcOptions: { "grpc.max_receive_message_length": -1 } });
  const status = async () => (await client.maintenance.status()).header;
  return {
    address,
    client,
    status,
    etcdctl: (...args) => run([`${bin}/etcdctl`, `--endpoints=${address}`, ...args], { env }),
    revision: async () => Number((await status()).revision),
    save: (file) => pipeline(streamSnapshot({ address }, AbortSignal.timeout(120_000)), fs.createWriteStream(file)),
    /** Every key with its value, version, create and mod revisions and lease. */
    contents: async (revision = 0) => (await client.kv.range({ ...everyKey, revision })).kvs,
    [Symbol.asyncDispose]: stop,
  };
}
