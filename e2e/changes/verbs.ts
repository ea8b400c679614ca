// Helpers for the scenarios that change a cluster while clients write to it.
import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Cluster } from "../support/cluster.ts";
import { connect } from "../support/etcd.ts";
import { eventually } from "../support/index.ts";
import { Writer } from "../support/writer.ts";

export const patiently = { timeout: 400_000 };

export const stage = (cluster: Cluster, reason: string) =>
  cluster.condition("ChangingTLS", "True", new RegExp(`^${reason}`), patiently);

/** Connects without TLS, or with the certificate in a Secret, whatever the spec says. */
export async function connectAs(cluster: Cluster, secret: string | undefined, timeout?: number) {
  if (secret) return cluster.connect(undefined, timeout, secret);
  return connect(
    await cluster.namespace.get("services", `${cluster.name}-client`),
    undefined,
    timeout,
    cluster.rootPassword,
  );
}

export const writerAs = (cluster: Cluster, secret?: string) =>
  Writer.start((timeout) => connectAs(cluster, secret, timeout));

export async function refuses(cluster: Cluster, secret?: string) {
  const write = async () => {
    using connection = await connectAs(cluster, secret, 3000);
    await connection.client.put(randomUUID()).value("refused");
  };
  await expect(write()).rejects.toThrow(/UNAVAILABLE|DEADLINE/);
}

export async function tlsChanged(cluster: Cluster) {
  await eventually(async () => {
    const { metadata, status } = await cluster.object();
    return status.observedGeneration === metadata.generation && !status.tlsChange;
  }, patiently);
  await cluster.settled();
  await cluster.condition("Progressing", "False", /^Settled/);
  return cluster.status();
}

/** Changes `spec.TLS` while a client writes in the old way, and another in the new way from the overlap on. */
export async function changeTls(cluster: Cluster, TLS: object, secrets: { before?: string; after?: string }) {
  const [{ clusterID }, early] = [await cluster.status(), await writerAs(cluster, secrets.before)];
  await cluster.patch({ TLS: { ...TLS, overlap: "1h" } });
  await stage(cluster, "ClientOverlap");
  const late = await writerAs(cluster, secrets.after);
  await early.verify();

  await cluster.patch({ TLS: { overlap: null } });
  expect(await tlsChanged(cluster)).toMatchObject({ clusterID });
  await late.verify();
  using connection = await connectAs(cluster, secrets.after);
  expect(await connection.client.getAll().prefix(early.prefix).keys()).toEqual(
    expect.arrayContaining(early.acknowledged),
  );
}
