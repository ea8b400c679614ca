/** Parses age secret keys, as `age-keygen` writes them and editors save them. No error message quotes a key. */
import { decodeText } from "../../stores/credentials/secret-files.ts";
import { StorageError } from "../../stores/error.ts";

export interface Keys {
  /** For messages: `Secret "backup-key"`. */
  origin: string;
  /** The key that encrypts. Absent if it is unclear which one is meant. */
  current?: string;
  /** The keys that are tried for decryption. */
  all: string[];
  /** Refuses an object that is not encrypted, which anyone could have written. */
  required?: boolean;
}

const currentEntry = "key";

/** The current key is the first in the entry `key`, or in the only entry that holds any. */
export function parseKeys(origin: string, files: Record<string, Buffer>): Keys {
  const entries = Object.entries(files)
    .map(([name, bytes]) => ({ name, keys: keysIn(bytes) }))
    .filter(({ name, keys }) => keys.length > 0 || name === currentEntry);
  const chosen = entries.length === 1 ? entries[0] : entries.find(({ name }) => name === currentEntry);
  if (entries.length === 0 || chosen?.keys.length === 0) {
    const where = chosen?.name ?? (Object.keys(files).join(", ") || "nothing");
    const cure = "make one with age-keygen; a passphrase or a public key will not do";
    throw new StorageError("SecretInvalid", `${origin} (${where}) has no line that starts AGE-SECRET-KEY-; ${cure}`);
  }
  return { origin, current: chosen?.keys[0], all: [...new Set(entries.flatMap(({ keys }) => keys))] };
}

const keysIn = (bytes: Buffer) =>
  decodeText(bytes)
    .split(/[\r\n]+/)
    .map((line) => line.trim().toUpperCase())
    .filter((line) => line.startsWith("AGE-SECRET-KEY-"));

export function currentKey({ origin, current }: Keys): string {
  if (current) return current;
  const cure = `name the one to encrypt with "${currentEntry}"`;
  throw new StorageError("SecretInvalid", `${origin} holds keys in several entries; ${cure}`);
}

/** Replaces the age library's own error, which would quote the key. */
export const invalidKeyError = ({ origin }: Keys) =>
  new StorageError("SecretInvalid", `${origin} holds a key that is cut short or mistyped; copy it again, whole`);
