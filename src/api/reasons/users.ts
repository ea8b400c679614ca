/** The reasons of an EtcdUser's condition `Ready`. */

export const users = {
  Granted: ["The Secret is complete, and etcd has the login and its permissions."],
  Granting: ["The login or its permissions have not reached etcd yet."],
  AuthenticationOff: [
    "The cluster has no authentication, so it could not confine the user to its keys.",
    "set spec.auth in the EtcdCluster",
  ],
  NamespaceNotAllowed: [
    "The cluster does not allow users from this namespace.",
    "ask its owner to add the namespace to spec.auth.allowedNamespaces",
  ],
  PermissionNotAllowed: [
    "A permission lies outside the prefixes that the cluster allows this namespace. A login that exists keeps its other permissions.",
    "remove the permission, or ask the cluster's owner to widen spec.auth.allowedNamespaces",
  ],
  CertificatesUnavailable: [
    "The cluster does not issue client certificates, or does not ask for them.",
    "set spec.login to Password, or give the cluster spec.TLS.auto with client certificates",
  ],
  TooManyUsers: [
    "The cluster has reached its limit of 2,000 EtcdUsers. The oldest ones keep their logins.",
    "delete some, or use another cluster",
  ],
} as const;
