/** Gives a member the key for JWT tokens. */
import { createHash } from "node:crypto";
import { supports } from "../../../etcd/versions.ts";
import { annotationKeys, isIssued } from "../../../resources/cluster/annotations.ts";
import { tokenVariable } from "../../../resources/cluster/etcd-container.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import type { ClusterState } from "../model/state.ts";

const tokenKeyVolume = "token-key";
export const tokenKeyFile = "key";
const folder = "/etc/etcd-tokens";
export const mountsTokenKey = (pod: Pod | undefined) => pod?.spec?.volumes?.some(({ name }) => name === tokenKeyVolume);

/** A JWT token is not renewed by use, and many clients never log in again. Any change to users or roles ends it early. */
const lifetime = "720h";

type Settings = Pick<ClusterState, "spec" | "tokenKey">;

const keyInUse = ({ spec, tokenKey }: Settings) =>
  tokenKey &&
  isIssued(tokenKey) &&
  spec.auth?.tokens !== "Simple" &&
  !spec.pod?.etcdEnv?.some(({ name }) => name === tokenVariable)
    ? tokenKey
    : undefined;

/** For the template hash: members that hold different keys refuse each other's tokens. */
export function tokenKeyFingerprint(settings: Settings): string | undefined {
  const key = keyInUse(settings)?.data?.[tokenKeyFile];
  return key && createHash("sha256").update(key).digest("hex");
}

export function tokenSettings(state: ClusterState) {
  const secretName = supports(state.target.version, "jwt") ? keyInUse(state)?.metadata.name : undefined;
  if (!secretName) return { env: [], volumes: [], mounts: [] };
  return {
    annotations: { [annotationKeys.tokenKey]: tokenKeyFingerprint(state) ?? "" },
    env: [{ name: tokenVariable, value: `jwt,priv-key=${folder}/${tokenKeyFile},sign-method=HS256,ttl=${lifetime}` }],
    volumes: [{ name: tokenKeyVolume, secret: { secretName } }],
    mounts: [{ name: tokenKeyVolume, mountPath: folder, readOnly: true }],
  };
}
