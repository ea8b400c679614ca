/** Turns the result of a search in a store into a rebuild, or into the reason why there is none. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { FoundSnapshot } from "../../../../resources/storage/locate.ts";
import { describeSource, hasKnownWriter } from "../../../../snapshots/catalog/ownership.ts";
import { mostBytesForSeveralSeeds, tooLargeForSeveralSeeds } from "../../../../snapshots/transfer/pod-transfer.ts";
import { blocked, type SearchFailure } from "../../model/steps.ts";

export const searchAgainAfter = 10_000;

export const requestFor = ({ location, path, size, record, replay }: FoundSnapshot) =>
  ({
    phase: "Requested",
    source: path,
    origin: hasKnownWriter(record)
      ? `${describeSource(record)}, taken at ${record.startDate}${record.hasAuth ? ", with that cluster's etcd users and passwords" : ""}`
      : undefined,
    snapshot: location,
    singleSeed: size > mostBytesForSeveralSeeds ? tooLargeForSeveralSeeds : undefined,
    replay,
    restoredTo: replay && { revision: replay.to.revision, time: new Date(replay.to.time).toISOString() },
    snapshotRevision: (replay?.to ?? record)?.revision,
    lineage: record?.lineage || undefined,
  }) satisfies Partial<Rebuild>;

export const noSnapshot = ({ reason, message }: SearchFailure) =>
  blocked(reason, `no snapshot to start from: ${message}`, searchAgainAfter);
