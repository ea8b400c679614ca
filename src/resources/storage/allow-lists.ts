/**
 * What the operator's installer allows of stores: which namespaces may borrow the operator's own cloud identity, for
 * which paths, and which endpoints it may connect to.
 */
import { gcsEndpoint } from "../../stores/credentials/gcp.ts";
import { StorageError } from "../../stores/error.ts";

export interface IdentityGrant {
  namespace: string;
  /** A bucket, or a bucket and folders within it. */
  prefix: string;
}

/** Reads one `--allow-identity NAMESPACE=PATHPREFIX`. */
export function parseIdentityGrant(text: string): IdentityGrant {
  const [, namespace, prefix] = /^([a-z0-9-]+)=(?:s3:\/\/)?([\w$].*?)\/*$/.exec(text.trim()) ?? [];
  if (!namespace || !prefix) {
    throw new Error(`${JSON.stringify(text)} must be NAMESPACE=PATHPREFIX, as in team-a=backups/team-a`);
  }
  return { namespace, prefix };
}

/** A prefix covers whole folders: `backups/team-a` does not reach `backups/team-ab`. */
export function requireGrant(grants: IdentityGrant[], namespace: string, path: string, secretField: string): void {
  if (grants.some((grant) => grant.namespace === namespace && path.startsWith(`${grant.prefix}/`))) return;
  const flag = `--allow-identity ${namespace}=${path.slice(0, path.lastIndexOf("/"))}`;
  throw new StorageError(
    "IdentityNotAllowed",
    `${secretField} is not set, and the operator's own identity is not allowed for "${path}"; name a Secret, or run the operator with ${flag}`,
  );
}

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
