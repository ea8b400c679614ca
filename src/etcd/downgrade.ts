/** Reads the fields that etcd 3.6 added to its Status response. etcd3's protocol files are too old to have them. */
import type { Etcd3 } from "etcd3";
import protobuf from "protobufjs/light.js";
import { withGrpcClient } from "./connection.ts";
import { releaseOf } from "./versions.ts";

export interface DowngradeState {
  /** While a downgrade is enabled, no member can join. */
  enabled: boolean;
  /** The minor version of the member's data format. A release that is older than this cannot start on the data. */
  storageMinor: number;
}

const statusResponse = protobuf.Type.fromJSON("StatusResponse", {
  fields: { storageVersion: { id: 11, type: "string" }, downgradeInfo: { id: 13, type: "DowngradeInfo" } },
  nested: { DowngradeInfo: { fields: { enabled: { id: 1, type: "bool" } } } },
});

interface StatusResponse {
  storageVersion: string;
  downgradeInfo?: { enabled: boolean } | null;
}

export async function readDowngradeState(etcd: Etcd3, options: { deadline: number }): Promise<DowngradeState> {
  const [encode, decode] = [() => Buffer.alloc(0), (bytes: Buffer) => statusResponse.decode(bytes)];
  const status = await withGrpcClient(etcd, "Maintenance", ({ client, metadata }) => {
    const { promise, resolve, reject } = Promise.withResolvers<StatusResponse>();
    const done = (error: Error | null, response: unknown) =>
      error ? reject(error) : resolve(response as StatusResponse);
    client.makeUnaryRequest("/etcdserverpb.Maintenance/Status", encode, decode, {}, metadata, options, done);
    return promise;
  });
  return { enabled: status.downgradeInfo?.enabled ?? false, storageMinor: releaseOf(status.storageVersion).minor };
}
