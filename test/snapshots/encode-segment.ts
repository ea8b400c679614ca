// Encodes a whole segment at once. The operator encodes each revision as it arrives.
import {
  encodeChanges,
  encodeRevisionHeader,
  framed,
  type Revision,
  type SegmentHeader,
} from "../../src/snapshots/formats/segment.ts";

export function encodeSegment({
  revisions,
  ...header
}: Omit<SegmentHeader, "first" | "last"> & { revisions: Revision[] }): Buffer {
  const body = revisions.flatMap(({ revision, time, changes }) => [
    encodeRevisionHeader(revision, time, changes.length),
    encodeChanges(changes),
  ]);
  const range = { first: revisions[0]?.revision ?? 0, last: revisions.at(-1)?.revision ?? 0 };
  return Buffer.concat(framed({ ...header, ...range }, body));
}
