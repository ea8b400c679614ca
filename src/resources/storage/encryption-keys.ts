/** Reads the keys that `encryption.secret` names, from the object's own namespace. */
import type { KubeClient } from "../../framework/index.ts";
import { type Keys, parseKeys } from "../../snapshots/formats/keys.ts";
import { readSecret } from "./access.ts";

export async function readKeys(client: KubeClient, namespace: string, name?: string): Promise<Keys | undefined> {
  if (!name) return undefined;
  return parseKeys(`Secret "${name}"`, await readSecret(client, namespace, name));
}
