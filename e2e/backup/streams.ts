// The steps that scenarios of continuous backup share.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { unpackCommand } from "../../src/cli/unpack.ts";
import { scratch, startEtcd } from "../restore/loopback.ts";
import { defer, dial, etcdVersion } from "../support/index.ts";
import { etcdRelay } from "./relays.ts";

/** A real etcd outside the cluster, which the operator reaches through `relay`. */
export async function outsideEtcd(version = etcdVersion()) {
  const etcd = await startEtcd(version);
  defer(() => etcd[Symbol.asyncDispose]());
  return { etcd, relay: await etcdRelay(etcd.address) };
}

export async function writeSome(client, prefix, count = 5) {
  for (let index = 0; index < count; index++) await client.put(`${prefix}/${index}`).value(`${prefix} ${index}`);
}

export const segmentsIn = (keys) =>
  keys.flatMap((key) => {
    const [, first, last] = /_changes\/.*\/\d{16}_(\d+)-(\d+)_/.exec(key) ?? [];
    return first ? [{ key, first: Number(first), last: Number(last) }] : [];
  });

/** Downloads a backup whose path is `etcd`, as a person with no cluster would. */
export async function download(bucket, key = "") {
  const folder = scratch();
  defer(() => folder.remove());
  const file = (name) => path.join(folder.path, name);
  for (const name of await bucket.keys()) {
    fs.mkdirSync(path.dirname(file(name)), { recursive: true });
    fs.writeFileSync(file(name), await bucket.read(name));
  }
  fs.writeFileSync(file("key"), key);
  let outputs = 0;
  async function unpack(snapshot, ...flags) {
    const output = file(`plain-${outputs++}`);
    const args = [file(snapshot), output, ...(key ? ["--key", file("key")] : []), ...flags];
    await unpackCommand().exitOverride().parseAsync(args, { from: "user" });
    return output;
  }
  const replay = (snapshot, ...flags) => unpack(snapshot, "--changes", file("etcd_changes"), ...flags);
  return { file, unpack, replay };
}

/**
 * Starts a real etcd on the snapshot, and checks its keys, values, versions, revisions and leases against `contents`.
 */
export async function expectToHold(snapshot, contents, version = etcdVersion()) {
  await using restored = await startEtcd(version, { snapshot });
  expect(JSON.stringify(await restored.contents())).toBe(JSON.stringify(contents));
}

/** One backup's gauges, keyed by their names without the prefix `etcd_operator_backup_`. */
export async function gaugesOf(namespace, name) {
  const route = await dial((await namespace.operatorPods())[0], 8080);
  const text = await fetch(`http://${route.address}/metrics`)
    .then((response) => response.text())
    .finally(() => route.close());
  const lines = text.matchAll(new RegExp(`^etcd_operator_backup_(\\w+)\\{.*name="${name}"\\} (.*)$`, "gm"));
  return Object.fromEntries(lines.map(([, gauge, value]) => [gauge, Number(value)]));
}
