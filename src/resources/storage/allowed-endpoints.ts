/** Keeps the operator from connecting to store endpoints that its installer has not allowed. */
import { StorageError } from "../../stores/error.ts";
import { gcsEndpoint } from "../../stores/gcp-secret.ts";

/** A cloud's own endpoints are always allowed. S3's has no entry, as it is used only when no endpoint is named. */
const cloudEndpoints = ["https://*.blob.core.windows.net", gcsEndpoint];
/** Other names under aliyuncs.com can belong to any customer. */
const ossEndpoint = /^https?:\/\/s3\.oss-[a-z0-9-]+\.aliyuncs\.com$/;

function matches({ origin, hostname }: URL, allowed: string): boolean {
  const domain = /\/\/\*(\.[^:]+)/.exec(allowed)?.[1];
  return origin === (domain && hostname.endsWith(domain) ? allowed.replace(`*${domain}`, hostname) : allowed);
}

/** `allowed` lists origins, whose host may begin with `*.`. Without a list, every endpoint is allowed. */
export function requireAllowedEndpoint(allowed: string[] | undefined, endpoint: string | URL | undefined): void {
  if (!allowed || !endpoint) return;
  const url = new URL(endpoint);
  if (ossEndpoint.test(url.origin) || [...allowed, ...cloudEndpoints].some((each) => matches(url, each))) return;
  const cure = `use ${[...allowed, "the cloud's own"].join(" or ")}`;
  throw new StorageError("NotAllowed", `the store endpoint ${url.origin} is not allowed; ${cure}`);
}
