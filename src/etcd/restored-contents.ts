/** Asks a member that has just been restored what it holds. */
import { EtcdSession } from "./admin.ts";
import { within } from "./connection.ts";
import { isDenial } from "./errors.ts";
import { scrape } from "./metrics.ts";
import { valueIn } from "./prometheus-text.ts";
import { everyKey } from "./watch.ts";

export interface Contents {
  revision: number;
  keys?: number;
}

const countTimeout = 60_000;

/** With authentication on, a client without credentials can read only the metrics. */
async function fromMetrics(etcd: EtcdSession, address: string, signal: AbortSignal): Promise<Contents> {
  const metrics = await scrape({ address }, signal);
  const gauge = (name: string) => valueIn(metrics, `etcd_debugging_mvcc_${name}`);
  return {
    revision: gauge("current_revision") ?? (await etcd.status({ address })).revision,
    keys: gauge("keys_total"),
  };
}

/**
 * Returns undefined until the member serves. It counts the keys at `revision`, because leases start to expire, and so
 * delete keys, as soon as the member is up.
 */
export async function contentsAt(
  address: string,
  revision: number,
  signal: AbortSignal,
): Promise<Contents | undefined> {
  using etcd = new EtcdSession(signal);
  if (!(await etcd.hasQuorum({ address }))) return undefined;
  const everything = { ...everyKey, count_only: true, revision };
  try {
    const { count } = await etcd.connection({ address }).kv.range(everything, within(countTimeout));
    return { revision, keys: Number(count) };
  } catch (error) {
    if (!isDenial(error)) throw new Error(`etcd does not serve revision ${revision}: ${String(error)}`);
  }
  const contents = await fromMetrics(etcd, address, signal);
  if (contents.revision < revision) throw new Error(`etcd is at revision ${contents.revision}, not at ${revision}`);
  return { ...contents, revision };
}
