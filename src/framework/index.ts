/** A framework for Kubernetes operators, published as `etcd-operator/framework`. It knows nothing of etcd. */
export { Operator, type OperatorOptions } from "./operator.ts";

export { type CustomResource, customResource } from "./custom-resource.ts";

export { adopt, controllerReference, label } from "../runtime/kube/owner-references.ts";
export { createClient, type KubeClient } from "../runtime/kube/client.ts";
export { type Credentials, defaultNamespace, type KubeConfig, loadKubeConfig } from "../runtime/kube/config.ts";
export { ApiError, isAlreadyExists, isConflict, isForbidden, isNotFound, messageOf } from "../runtime/kube/errors.ts";
export { addFinalizer, removeFinalizer } from "../runtime/kube/finalizers.ts";
export { keyOf } from "../runtime/kube/objects.ts";
export type {
  Claim,
  ConfigMap,
  CustomResourceDefinition,
  Endpoints,
  EndpointSlice,
  KubeEvent,
  KubeObject,
  Lease,
  Namespace,
  Node,
  ObjectRef,
  Pod,
  PodDisruptionBudget,
  Secret,
  Service,
  Wire,
} from "../runtime/kube/objects.ts";
export { missingPermissions, type Permission } from "../runtime/kube/permissions.ts";
export {
  claims,
  configMaps,
  customResourceDefinitions,
  endpoints,
  endpointSlices,
  events,
  leases,
  namespaces,
  nodes,
  podDisruptionBudgets,
  pods,
  type Resource,
  secrets,
  services,
} from "../runtime/kube/resources.ts";

export type { Cache } from "../runtime/cache.ts";
export type { Controller } from "../runtime/controller.ts";
export type { Occurrence } from "../runtime/events.ts";
export type { Shares } from "../runtime/shares.ts";
export { PermanentError, TemporaryError } from "./retry.ts";

export type {
  AdmissionContext,
  ChangeContext,
  ChildContext,
  Context,
  DaemonContext,
  EventContext,
} from "./handlers/contexts.ts";
export { absent, present } from "./handlers/filters.ts";
export type { Handlers, Index } from "./handlers/options.ts";
export { everything } from "./handlers/selectors.ts";

export { AdmissionError } from "./admission/review.ts";
export { peeringFromFlags } from "../runtime/peering.ts";
