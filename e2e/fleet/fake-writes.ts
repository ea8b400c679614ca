// Gives every fake cluster ten writes a second, and the calls that a continuous backup makes. Import it to turn that on.
// The writes follow from the clock alone, so nothing is stored, and any revision can be read again.
import { hash, randomBytes } from "node:crypto";
import type { Json } from "../lab/api.ts";
import { answers, pages, streams } from "./fake-members.ts";

const [writeEvery, keyCount, valueBytes] = [100, 100, 256];
const began = Date.now();

export const currentRevision = () => keyCount + Math.floor((Date.now() - began) / writeEvery);

const writtenAt = (revision: number) => ({
  key: Buffer.from(`/keys/${revision % keyCount}`),
  value: hash("shake256", String(revision), { outputEncoding: "buffer", outputLength: valueBytes }),
  create_revision: (revision % keyCount) + 1,
  mod_revision: revision,
  version: Math.floor(revision / keyCount),
});

const { Status: status, Range: requireQuorum } = answers;

answers.Status = async (...call) => {
  const [answer, revision] = [await status!(...call), currentRevision()];
  return { ...answer, header: { ...answer.header, revision }, raftTerm: 2, raftIndex: revision };
};

answers.Range = async (admin, at, { key, revision }) => {
  await requireQuorum!(admin, at, {});
  const { header } = await answers.Status!(admin, at, {});
  const [, index] = /^\/keys\/(\d+)$/.exec(String(key)) ?? [];
  const asOf = Number(revision) || header.revision;
  return { header, kvs: index ? [writtenAt(asOf - ((asOf - Number(index)) % keyCount))] : [] };
};

const idleMetrics = pages["/metrics"];
setInterval(() => {
  const revision = currentRevision();
  const counters = { put_total: revision, total_put_size_in_bytes: revision * valueBytes, current_revision: revision };
  const lines = Object.entries(counters).map(([name, value]) => `etcd_mvcc_${name} ${value}\n`);
  pages["/metrics"] = `${idleMetrics}process_start_time_seconds ${began / 1000}\n${lines.join("")}`;
}, writeEvery).unref();

const database = randomBytes(20_480);

streams.Snapshot = async (_admin, _at, _request, reply) => {
  for (const blob of [database, hash("sha256", database, "buffer")]) reply.send({ blob });
  reply.end();
};

streams.Watch = async (admin, at, { create_request: request }, reply) => {
  const { header } = await answers.Status!(admin, at, {});
  let next = Number(request.start_revision) || header.revision + 1;
  reply.send({ header, created: true });
  const timer = setInterval(() => {
    const [events, revision]: [Json[], number] = [[], currentRevision()];
    while (next <= revision && events.length < 1000) events.push({ kv: writtenAt(next++) });
    if (events.length > 0) reply.send({ header: { ...header, revision }, events });
  }, writeEvery);
  void reply.closed.then(() => clearInterval(timer));
};
