/** Which namespaces may borrow the operator's own cloud identity, and for which paths. */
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
