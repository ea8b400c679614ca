import type { Etcd3 } from "etcd3";

export interface Put {
  key: string | Buffer;
  value: Buffer;
  lease?: string;
}

/** Writes many keys quickly, in transactions of which a few are in flight at a time. */
export async function putMany(client: Etcd3, count: number, putOf: (index: number) => Put, perTransaction = 125) {
  let next = 0;
  async function write() {
    while (next < count) {
      const success = Array.from({ length: Math.min(perTransaction, count - next) }, () => putOf(next++));
      await client.kv.txn({
        success: success.map(({ key, ...put }) => ({ request_put: { key: Buffer.from(key), ...put } })),
      });
    }
  }
  await Promise.all(Array.from({ length: 4 }, write));
}
