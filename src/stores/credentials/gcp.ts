/** Takes a token or a service account's key from a Secret. Google's library never sees the file. */
import { createPrivateKey } from "node:crypto";
import * as z from "zod";
import { StorageError } from "../error.ts";
import type { GcsConfig } from "../store.ts";
import { decodeText, keysOf } from "./secret-files.ts";

export const gcsEndpoint = "https://storage.googleapis.com";

/** The other types of credentials would make the library read the operator's files, run programs or call any URL. */
const serviceAccount = z.object({
  type: z.literal("service_account"),
  client_email: z.string().min(1),
  private_key: z.string(),
});

/** No message quotes a value, which the errors of the JSON and key parsers would. */
export function readGcpSecret(origin: string, files: Record<string, Buffer>): GcsConfig["credentials"] {
  const refuse = (problem: string) => new StorageError("SecretInvalid", `${origin} ${problem}`);
  const { "access-token": tokenFile, "credentials.json": keyFile } = files;
  if (tokenFile) {
    const token = decodeText(tokenFile).trim();
    if (/^[!-~]+$/.test(token)) return { token };
    throw refuse('must have one token, with no spaces, under "access-token"');
  }
  if (!keyFile) {
    throw refuse(`has neither "access-token" nor "credentials.json"; it has ${keysOf(files)}`);
  }
  try {
    const { client_email: email, private_key: key } = serviceAccount.parse(JSON.parse(decodeText(keyFile)));
    createPrivateKey(key);
    return { email, key };
  } catch {
    const cure = "use the file that gcloud iam service-accounts keys create writes";
    throw refuse(`has no whole key of the type service_account under "credentials.json"; ${cure}`);
  }
}
