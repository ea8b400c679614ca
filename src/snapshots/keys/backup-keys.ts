/** Reads from a backup the keys that a policy would write. They stay encoded until they reach whoever compares them. */
import type { KeyPolicy } from "../../api/restore.ts";
import { keyValueOf } from "../formats/mvcc.ts";
import type { Changes } from "../replay/chain.ts";
import type { BackupKey } from "./compare.ts";
import { selectKeys } from "./select-keys.ts";
import { matcherOf } from "./selection.ts";
import { selectUndoneKeys, undoneKeyOf } from "./undo/undone-keys.ts";

export const selectBackupKeys = (snapshot: string, changes: Changes | undefined, policy: KeyPolicy, spool: string) =>
  policy.undo
    ? selectUndoneKeys(snapshot, changes, policy.undo, spool)
    : selectKeys(snapshot, changes, matcherOf(policy), spool);

export const decoderFor = ({ undo }: KeyPolicy): ((bytes: Buffer) => BackupKey) => (undo ? undoneKeyOf : keyValueOf);
