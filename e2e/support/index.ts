// The helpers that scenarios use.
export { eventually } from "../lab/eventually.ts";
export { run } from "../lab/programs.ts";
export { newCA, staticTls } from "./certificates.ts";
export { dial } from "./dial.ts";
export * from "./faults.ts";
export { apiVersion, claimSpec } from "./namespace.ts";
export { conditionOf, isReady } from "./objects.ts";
export { ownNamespace, sharedNamespace } from "./scenario.ts";
export { defer } from "./scope.ts";
export { azurite, minio } from "./stores.ts";
export { api, etcdVersion, etcdVersions, helm, kubectl, operatorImage, outsideLab } from "./target.ts";
export { prepareUnmanagedEtcd } from "./unmanaged-etcd.ts";
