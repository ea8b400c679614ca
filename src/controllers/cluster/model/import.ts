/** What is read for an import, besides the source's members, and how the members of different clusters are told apart. */
import type { AuthPolicy } from "../../../api/auth-policy.ts";
import type { Secret } from "../../../framework/index.ts";

export interface ImportReadings {
  /** With `spec.import`: the cluster's own Secret for root's password, and the Secret that `caSecret` names. */
  importSecrets?: { root?: Secret; ca?: Secret };
  /** The EtcdCluster that is importing this one, as `namespace/name`. */
  successor?: string;
  /** An address at which a member of the source answers, even if there is no quorum to list the members. */
  answeringSource?: string;
  /** These are read until the cutover has removed a member. Each is absent if it could not be found out. */
  sourceSetup?: { authentication?: boolean; tokens?: AuthPolicy["tokens"]; onVolumes?: boolean };
}

/** The EtcdCluster that named a member, as `namespace/name`. Its peer URL says so. */
export function etcdClusterOf({ peerURL }: { peerURL: string }): string | undefined {
  const [, name, namespace] = /^https?:\/\/([^.]+)-[a-z0-9]{10}\.\1\.([^.]+)\.svc[.:]/.exec(peerURL) ?? [];
  return name && `${namespace}/${name}`;
}
