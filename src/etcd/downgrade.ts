/** Reads the fields that etcd 3.6 added to its Status response. etcd3's protocol files are too old to have them. */
import type { Etcd3 } from "etcd3";
import protobuf from "protobufjs/light.js";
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

interface Connection {
  client: { makeUnaryRequest(...args: unknown[]): unknown };
  metadata: unknown;
}

export async function readDowngradeState(etcd: Etcd3, options: { deadline: number }): Promise<DowngradeState> {
  const call = ({ client, metadata }: Connection) =>
    new Promise<StatusResponse>((resolve, reject) => {
      const [encode, decode] = [() => Buffer.alloc(0), (bytes: Buffer) => statusResponse.decode(bytes)];
      const done = (error: Error | null, response: StatusResponse) => (error ? reject(error) : resolve(response));
      client.makeUnaryRequest("/etcdserverpb.Maintenance/Status", encode, decode, {}, metadata, options, done);
    });
  const status = (await etcd.maintenance["client"].withConnection("Maintenance", call)) as StatusResponse;
  return { enabled: status.downgradeInfo?.enabled ?? false, storageMinor: releaseOf(status.storageVersion).minor };
}
