// Fills a cluster with much data, and times etcd's own tools on it.
import { randomBytes, randomInt, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import type { Etcd3 } from "etcd3";
import { etcdProgram } from "../lab/etcd-releases.ts";
import type { Cluster } from "../support/cluster.ts";
import { etcdVersion, run } from "../support/index.ts";
import type { Round } from "./operation.ts";

export const patiently = { interval: 500, timeout: 1_800_000 };
// etcd keeps its last 15,000 writes in memory, so larger values would need more than the database itself.
const valueSize = 100_000;

export async function withEtcd<T>(cluster: Cluster, use: (client: Etcd3) => PromiseLike<T>): Promise<T> {
  using connection = await cluster.connect(undefined, patiently.timeout);
  return await use(connection.client);
}

export async function fill(cluster: Cluster, bytes: number): Promise<void> {
  await cluster.write("ready", "");
  const value = randomBytes(valueSize);

  const sizeOf = async () => Number((await withEtcd(cluster, (client) => client.maintenance.status())).dbSize);
  while ((await sizeOf()) < bytes) {
    await withEtcd(cluster, async (client) => {
      for (let batch = 0; batch < 10; batch++)
        await Promise.all(
          Array.from({ length: 40 }, () =>
            client
              .put(`data/${randomInt(10)}/${randomUUID()}`)
              .value(value)
              .exec(),
          ),
        );
    });
  }
}

export const keysIn = (cluster: Cluster) => withEtcd(cluster, (client) => client.getAll().prefix("data/").count());

export async function saveAndRestoreByHand(cluster: Cluster, timed: Timed): Promise<number> {
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/bench-`);
  const [file, [{ status }]] = [`${folder.path}/snapshot`, await cluster.pods()];
  const program = (name: "etcdctl" | "etcdutl", ...words: string[]) =>
    run([etcdProgram(etcdVersion(), name), ...words]);
  const save = await timed("etcdctl snapshot save", () =>
    program("etcdctl", `--endpoints=${status.podIP}:2379`, "snapshot", "save", file),
  );
  return (
    save +
    (await timed("etcdutl snapshot restore", () =>
      program("etcdutl", "snapshot", "restore", file, `--data-dir=${folder.path}/data`),
    ))
  );
}

export type Timed = (figure: string, work: () => Promise<unknown>) => Promise<number>;

export const timer =
  ({ record }: Round): Timed =>
  async (figure, work) => {
    const began = performance.now();
    await work();
    const seconds = (performance.now() - began) / 1000;
    record(figure, seconds, "s");
    console.error(`  ${figure}: ${seconds.toFixed(1)} s`);
    return seconds;
  };
