/** Kubernetes objects as the API server sends them: plain JSON, so that no field is dropped on the way through. */
import type * as k8s from "@kubernetes/client-node";

/** One of client-node's model types, as JSON. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T as WireName<Key>]: Wire<T[Key]> }
      : T;

/** The models put an underscore before names that are reserved words. */
type WireName<Key> = Key extends `_${infer Name extends "from" | "default" | "continue" | "enum"}` ? Name : Key;

export interface ObjectRef {
  namespace?: string;
  name: string;
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Wire<k8s.V1ObjectMeta> & { name: string };
}

type Named<Model> = Omit<Wire<Model>, "metadata"> & KubeObject;

export type Pod = Named<k8s.V1Pod>;
export type Service = Named<k8s.V1Service>;
export type Claim = Named<k8s.V1PersistentVolumeClaim>;
export type Secret = Named<k8s.V1Secret>;
export type ConfigMap = Named<k8s.V1ConfigMap>;
export type Node = Named<k8s.V1Node>;
export type Namespace = Named<k8s.V1Namespace>;
export type EndpointSlice = Named<k8s.V1EndpointSlice>;
export type Endpoints = Named<k8s.V1Endpoints>;
export type PodDisruptionBudget = Named<k8s.V1PodDisruptionBudget>;
export type Lease = Named<k8s.V1Lease>;
export type CustomResourceDefinition = Named<k8s.V1CustomResourceDefinition>;
export type KubeEvent = Named<k8s.CoreV1Event>;

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export const keyOf = ({ namespace, name }: ObjectRef) => (namespace ? `${namespace}/${name}` : name);

export function refOf(key: string): ObjectRef {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}
