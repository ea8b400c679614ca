/** Reads the keys that `encryption.secret` names, from the object's own namespace. */
import { type KubeClient, secrets } from "../../../framework/index.ts";
import { type Keys, parseKeys } from "../../../snapshots/formats/keys.ts";
import { StorageError } from "../../../stores/error.ts";

export async function readKeys(client: KubeClient, namespace: string, name?: string): Promise<Keys | undefined> {
  if (!name) return undefined;
  const secret = await client.get(secrets, { namespace, name });
  if (!secret) throw new StorageError("SecretMissing", `Secret "${name}" does not exist in namespace ${namespace}`);
  const files = Object.entries(secret.data ?? {}).map(([key, value]) => [key, Buffer.from(value, "base64")] as const);
  return parseKeys(`Secret "${name}"`, Object.fromEntries(files));
}
