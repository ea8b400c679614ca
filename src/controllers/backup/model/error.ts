/** Turns any error of a backup into a reason and a message for its status. */
import { explained, type Explanation, type Reason } from "../../../api/reasons.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { CertificateError } from "../../../resources/secrets/certificates.ts";
import { messageOf } from "../../../runtime/kube/errors.ts";
import { SnapshotTooSlow } from "../../../snapshots/transfer/database-growth.ts";
import { StorageError } from "../../../stores/error.ts";
import { AddressError } from "../../shared/etcd-addresses.ts";

export type Fault = Explanation;

/** A fault that does not come from the object store. */
export class BackupError extends Error {
  readonly reason: Reason;

  constructor(reason: BackupError["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function faultOf(error: unknown): Fault {
  if (error instanceof SnapshotTooSlow) return explained("SnapshotTooSlow", error.message);
  const known =
    error instanceof BackupError ||
    error instanceof StorageError ||
    error instanceof CertificateError ||
    error instanceof AddressError;
  const [reason, message] = [known ? error.reason : ("Failed" as const), messageOf(error)];
  const isRefusedLogin = (reason === "EtcdUnreachable" || reason === "Failed") && isDenial(message);
  return isRefusedLogin
    ? explained("EtcdAccessDenied", `etcd refuses the backup's login: ${message}`)
    : { reason, message };
}
