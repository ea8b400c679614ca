/** A Pod receives a backup, picks out the keys that are to be restored, and serves them to the operator. */
import { rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { KeyPolicy } from "../../api/restore.ts";
import { frame, framesOf } from "../formats/frames.ts";
import { gathered } from "../formats/streams.ts";
import { decoderFor, selectBackupKeys } from "../keys/backup-keys.ts";
import type { BackupKey } from "../keys/compare.ts";
import type { SelectedKeys } from "../keys/select-keys.ts";
import { streamCollector } from "../memory/heap.ts";
import { call, type Channel, type Handler, keepCallerWaiting } from "./channel.ts";
import { withReceived } from "./pod-transfer.ts";

/** Over the 10 MiB that etcd advises as the limit on a request. */
const largestKeyValue = 16 * 1024 * 1024;

export function keyServer(folder: string, policy: KeyPolicy): Handler {
  let selected: SelectedKeys | undefined;
  let attempts = 0;
  return async (request, response) => {
    if (request.method === "PUT") {
      const [file, spool] = [`${folder}/snapshot.${++attempts}`, `${folder}/values.${attempts}`];
      using _ = keepCallerWaiting(request, response);
      selected = await withReceived(request, { file }, (changes) =>
        selectBackupKeys(file, changes, policy, spool),
      ).catch((error: unknown) => rm(spool, { force: true }).then(() => Promise.reject(error)));
    }
    if (request.method !== "GET") return void response.setHeader("revision", selected?.revision ?? 0).end();
    if (!selected) throw new Error("no backup has been received");
    // Small frames are joined, because each write to the connection has a cost.
    await pipeline(gathered(selected.encoded().map((bytes) => frame(bytes))), response);
  };
}

export async function* downloadKeys(from: Channel, policy: KeyPolicy, signal: AbortSignal): AsyncGenerator<BackupKey> {
  const [collectAfter, decode] = [streamCollector(), decoderFor(policy)];
  for await (const bytes of framesOf(await call(from, "GET", signal), largestKeyValue)) {
    collectAfter(bytes.length);
    yield decode(bytes);
  }
}
