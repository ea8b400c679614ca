/** Reads a password from a Secret, however its file was saved. No message shows any of it. */
import type { Explanation } from "../../api/reasons.ts";
import type { Secret } from "../../framework/index.ts";
import { decodeText, keysOf } from "../../stores/credentials/secret-files.ts";
import { missingSecret } from "./certificates.ts";

/** bcrypt's limit. Older releases ignore the rest, and newer ones refuse it. */
const mostBytes = 72;

export function passwordIn(
  secret: Secret | undefined,
  namespace: string,
  name: string,
  key = "password",
): string | Explanation {
  if (!secret) {
    const { reason, message } = missingSecret(namespace, name);
    return { reason, message: `${message}, with the key "${key}"` };
  }
  const invalid = (fault: string) => ({ reason: "SecretInvalid" as const, message: `Secret "${name}" ${fault}` });
  const { data = {} } = secret;
  const stored = data[key];
  if (stored === undefined) return invalid(`has no key "${key}"; it has ${keysOf(data)}`);
  const password = decodeText(Buffer.from(stored, "base64")).replace(/(?<![\r\n])[\r\n]+$/, "");
  if (password === "") return invalid(`has nothing under "${key}"; put the password there`);
  if (password.includes("\uFFFD")) return invalid(`has bytes that are not text under "${key}"; use UTF-8`);
  if (Buffer.byteLength(password) > mostBytes) {
    return invalid(`has a password of over ${mostBytes} bytes, which is etcd's limit; use a shorter one`);
  }
  return password;
}
