/** Reads a storage account and its key or SAS from a Secret, in each form that the Azure portal offers. */
import { StorageError } from "../error.ts";
import { parseEndpoint } from "../path.ts";
import type { AzureConfig } from "../store.ts";
import { decodeText, keysOf } from "./secret-files.ts";

const clouds = {
  AzurePublicCloud: "core.windows.net",
  AzureUSGovernmentCloud: "core.usgovcloudapi.net",
  AzureChinaCloud: "core.chinacloudapi.cn",
  AzureGermanCloud: "core.cloudapi.de",
};

export const blobEndpoint = (account: string, suffix = clouds.AzurePublicCloud) => `https://${account}.blob.${suffix}`;

export function readAzureSecret(
  origin: string,
  files: Record<string, Buffer>,
): Pick<AzureConfig, "endpoint" | "credentials"> {
  const refuse = (problem: string) => new StorageError("SecretInvalid", `${origin} ${problem}`);
  const lacks = (keys: string) => refuse(`has no key ${keys}; it has ${keysOf(files)}`);
  const value = (name: string) =>
    files[name] &&
    decodeText(files[name])
      .trim()
      .replace(/^(["'])(.*)\1$/s, "$2");

  const secrets = ["connection-string", "storage-key", "sas-token"].map((name) => value(name) ?? "");
  const settings = parseConnectionString(secrets.find(isConnectionString));
  const [, bareKey, bareToken] = secrets.map((text) => (isConnectionString(text) ? undefined : text));
  const key = settings.get("accountkey") ?? bareKey;
  // The portal offers the token bare, after a question mark, and as part of a URL.
  const token = settings.get("sharedaccesssignature") ?? bareToken ?? "";
  const ownEndpoint = settings.get("blobendpoint") ?? /^https:\/\/\w+\.blob\.[^/?]+/.exec(token)?.[0];

  const account = settings.get("accountname") || value("storage-account") || /\/\/(\w+)\./.exec(ownEndpoint ?? "")?.[1];
  if (!account && (key || !ownEndpoint)) throw lacks('"storage-account" or "connection-string"');
  if (!ownEndpoint && !/^[a-z0-9]{3,24}$/.test(account ?? "")) {
    throw refuse("has a storage-account that is not 3 to 24 small letters and digits");
  }

  const cloud = (value("cloud") || "AzurePublicCloud").toLowerCase();
  const suffix =
    settings.get("endpointsuffix") ?? Object.entries(clouds).find(([name]) => name.toLowerCase() === cloud)?.[1];
  if (!suffix) throw refuse(`has an unknown cloud; use one of ${Object.keys(clouds).join(", ")}`);
  const endpoint = parseEndpoint(ownEndpoint ?? blobEndpoint(account ?? "", suffix));

  if (key && account) return { endpoint, credentials: { account, key } };
  const sas = token.replace(/^[^?]*\?/, "");
  if (!sas) throw lacks('"storage-key", "sas-token" or "connection-string"');
  if (!new URLSearchParams(sas).has("sig")) throw refuse("has a sas-token with no sig parameter");
  return { endpoint, credentials: { sas } };
}

const isConnectionString = (text: string) => /(^|;)\s*(AccountKey|SharedAccessSignature)\s*=/i.test(text);

/** The settings by their names in lower case. */
function parseConnectionString(text = ""): Map<string, string> {
  const settings = text.matchAll(/(\w+)\s*=([^;]+)/g);
  return new Map(settings.map(([, name = "", value = ""]) => [name.toLowerCase(), value.trim()]));
}
