/** Takes static keys from a Secret's AWS files. The SDK never sees the files, so nothing in them is ever run or opened. */
import { StorageError } from "../error.ts";
import type { S3Keys } from "../store.ts";
import { decodeText, keysOf } from "./secret-files.ts";

export interface AwsProfile {
  credentials: S3Keys;
  region?: string;
  endpoint?: string;
  pathStyle: boolean;
}

/**
 * Settings that would obtain keys through the operator's own processes, files or identity, and so are never followed.
 */
const delegations = [
  "credential_process",
  "credential_source",
  "web_identity_token_file",
  "sso_session",
  "sso_start_url",
];

/** No message quotes a value, since any of them may be the secret key. */
export function readAwsSecret(origin: string, files: Record<string, Buffer>): AwsProfile {
  const refuse = (problem: string) => new StorageError("SecretInvalid", `${origin} ${problem}`);
  if (!files.credentials && !files.config) {
    throw refuse(`has no key "credentials"; it has ${keysOf(files)}`);
  }
  const parsed = [files.config, files.credentials].flatMap((file) => (file ? [parseIni(file)] : []));
  const profile = new Map(parsed.flatMap((sections) => [...(sections.get("default") ?? [])]));
  // The parts of a key belong together, so they come from one file.
  const keys = parsed
    .map((sections) => sections.get("default"))
    .findLast((section) => section?.has("aws_access_key_id"));
  const accessKeyId = keys?.get("aws_access_key_id");
  const secretAccessKey = keys?.get("aws_secret_access_key");
  const sessionToken = keys?.get("aws_session_token") ?? keys?.get("aws_security_token");
  const region = profile.get("region");

  const delegation = ["role_arn", ...(accessKeyId ? [] : delegations)].find((key) => profile.has(key));
  if (delegation) throw refuse(`sets ${delegation}, which is never followed; give an access key of its own instead`);
  if (!accessKeyId || !secretAccessKey) {
    const others = new Set(
      parsed.flatMap((sections) => [...sections.keys()]).filter((name) => name && name !== "default"),
    );
    const hint = others.size > 0 ? `; its other profiles (${[...others].join(", ")}) are not read` : "";
    throw refuse(`has no ${accessKeyId ? "aws_secret_access_key" : "aws_access_key_id"} under [default]${hint}`);
  }
  if (/[^ -~]/.test(accessKeyId + (sessionToken ?? "")))
    throw refuse("has a key or token with a character outside ASCII");
  if (region && !/^[\w-]+$/.test(region)) throw refuse("has a region that is not a name such as eu-west-1");

  return {
    credentials: { accessKeyId, secretAccessKey, sessionToken },
    region,
    endpoint: profile.get("s3.endpoint_url") ?? profile.get("endpoint_url"),
    pathStyle: profile.get("s3.addressing_style") === "path",
  };
}

type Section = Map<string, string>;

/**
 * Sections by name, with `profile x` as `x`, and lines above the first under "". Keys are in lower case, and one that
 * is indented beneath `s3 =` is `s3.key`. The last of two values wins. Lines that are not settings are skipped.
 */
export function parseIni(bytes: Uint8Array): Map<string, Section> {
  const sections = new Map<string, Section>();
  let name = "";
  let parent: { key: string; indent: number } | undefined;

  for (const raw of decodeText(bytes).split(/\r\n|\r|\n/)) {
    const line = raw.trim();
    if (/^[#;]/.test(line)) continue;
    if (line.startsWith("[")) {
      name = valueOf((line.slice(1).split("]")[0] ?? "").trim().replace(/^profile\s+/, ""));
      parent = undefined;
      continue;
    }
    const separator = line.search(/[=:]/);
    if (separator < 1) continue;
    const key = line.slice(0, separator).trim().toLowerCase();
    const value = valueOf(line.slice(separator + 1));
    const indent = raw.search(/\S/);
    if (parent && indent <= parent.indent) parent = undefined;
    if (value)
      sections.set(
        name,
        (sections.get(name) ?? new Map<string, string>()).set(parent ? `${parent.key}.${key}` : key, value),
      );
    else parent ??= { key, indent };
  }
  return sections;
}

/** What is between quotes, or else what comes before a comment, which must be preceded by whitespace. */
const valueOf = (text: string) =>
  /^(["'])(.*?)\1(\s+[#;].*)?$/.exec(text.trim())?.[2] ?? text.replace(/\s[#;].*/, "").trim();
