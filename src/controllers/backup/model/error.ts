/** Turns any error of a backup into a reason and a message for its status. */
import { explained, ExplainedError, type Explanation } from "../../../api/reasons.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { messageOf } from "../../../runtime/kube/errors.ts";
import { StorageError } from "../../../stores/error.ts";

export function faultOf(error: unknown): Explanation {
  const known = error instanceof ExplainedError || error instanceof StorageError;
  const [reason, message] = [known ? error.reason : ("Failed" as const), messageOf(error)];
  const isRefusedLogin = (reason === "EtcdUnreachable" || reason === "Failed") && isDenial(message);
  return isRefusedLogin
    ? explained("EtcdAccessDenied", `etcd refuses the backup's login: ${message}`)
    : { reason, message };
}
