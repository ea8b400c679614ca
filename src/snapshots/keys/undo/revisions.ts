/** The revisions that an undo takes back. Both ends of the range are included. */
import type { Undo } from "../../../api/restore.ts";

export type Revisions = Pick<Undo, "firstRevision" | "lastRevision">;

export const lastOf = ({ firstRevision, lastRevision = firstRevision }: Revisions) => lastRevision;

/** The point of the backup whose keys are put back. */
export const pointBefore = ({ firstRevision }: Revisions) => ({ revision: firstRevision - 1 });

export const describeRevisions = (undo: Revisions) =>
  lastOf(undo) === undo.firstRevision
    ? `revision ${undo.firstRevision}`
    : `revisions ${undo.firstRevision} to ${lastOf(undo)}`;
