/** Where etcd is in a member's container, and the variables from which its settings are read back. */

export const etcdProgram = "/usr/local/bin/etcd";

export const metricsVariable = "ETCD_LISTEN_METRICS_URLS";

export const quotaVariable = "ETCD_QUOTA_BACKEND_BYTES";

export const tokenVariable = "ETCD_AUTH_TOKEN";

export const tokenVariableIn = <T extends { name: string }>(env: T[] = []) =>
  env.findLast(({ name }) => name === tokenVariable);

/** A value that comes from a Secret is taken for JWT, because simple tokens need no setting. */
export const isJwt = (variable: { value?: string } | undefined) =>
  Boolean(variable && (variable.value?.startsWith("jwt") ?? true));

/** etcdctl uses the v2 API by default before 3.4, and warns about this variable from 3.6. */
export const etcdctlVariables = (minor: number) => (minor < 4 ? [{ name: "ETCDCTL_API", value: "3" }] : []);
