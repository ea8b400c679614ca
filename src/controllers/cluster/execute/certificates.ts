/** Turns a step that needs new keys into a plain write of Secrets, so that planning stays pure. */
import { filesOf, textOf } from "../../../resources/cluster/tls/certificate-authorities.ts";
import { writeSecrets } from "../manifests/secrets.ts";
import type { Action, IssueAction } from "../model/steps.ts";

export async function issue(action: IssueAction, now: number): Promise<Action> {
  const { newGeneration, newLeaf } = await import("../../../resources/cluster/tls/issue.ts");
  if (action.kind === "newAuthority") {
    const { cluster, secret, kept } = action;
    const fresh = await newGeneration(cluster, now);
    const authorities = { ...kept, current: kept.current ?? fresh, next: kept.current && fresh };
    return writeSecrets([{ ...secret, files: filesOf(authorities) }]);
  }
  const { authorities, orders } = action;
  const writes = orders.map(async ({ leaf, renew, trusted, ...secret }) => {
    const pair = renew
      ? await newLeaf(authorities.current[leaf.side], secret.metadata.name, leaf, now)
      : { "tls.crt": textOf(secret.existing, "tls.crt"), "tls.key": textOf(secret.existing, "tls.key") };
    return { ...secret, type: "kubernetes.io/tls", files: { ...pair, "ca.crt": trusted } };
  });
  return writeSecrets(await Promise.all(writes));
}
