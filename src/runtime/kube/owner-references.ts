/** Sets owner references and labels on the objects that an operator creates. */
import type { KubeObject } from "./objects.ts";

type Metadata = Partial<KubeObject["metadata"]>;
type Child = { metadata?: Metadata };

/** The owner reference that makes Kubernetes garbage-collect a child together with `owner`. */
export function controllerReference({ apiVersion, kind, metadata: { name, uid } }: KubeObject) {
  if (!apiVersion || !kind || !uid) throw new Error(`"${name}" cannot own objects: it needs apiVersion, kind and uid`);
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** A copy of `child` that `owner` controls, with the owner's labels, and its name and namespace where it has none. */
export function adopt<T extends object>(owner: KubeObject, child: T & Child): T & KubeObject {
  const { name, namespace, uid, labels = {} } = owner.metadata;
  const { metadata = {} } = child;
  if (namespace && metadata.namespace && metadata.namespace !== namespace) {
    throw new Error(
      `"${name}" cannot own an object in "${metadata.namespace}": owners work only within "${namespace}"`,
    );
  }
  const others = metadata.ownerReferences?.filter((reference) => reference.uid !== uid) ?? [];
  const otherController = others.find(({ controller }) => controller);
  if (otherController)
    throw new Error(
      `"${name}" cannot own an object that ${otherController.kind} "${otherController.name}" controls already`,
    );
  const owned = {
    // The API server reads an empty name as none, and generates one.
    name: metadata.generateName ? "" : name,
    namespace,
    ...metadata,
    ownerReferences: [...others, controllerReference(owner)],
  };
  return label({ ...child, metadata: owned }, labels);
}

/** A copy of `child` with `labels` on it and on its Pod and Job templates. Labels that it has already stay. */
export function label<T extends object>(child: T, labels: Record<string, string>): T {
  const { metadata, spec } = child as Child & { spec?: Record<string, unknown> };
  const templates = ["template", "jobTemplate"].flatMap((key) => {
    const template = spec?.[key];
    return template && typeof template === "object" ? [[key, label(template, labels)] as const] : [];
  });
  return {
    ...child,
    metadata: { ...metadata, labels: { ...labels, ...metadata?.labels } },
    ...(spec && { spec: { ...spec, ...Object.fromEntries(templates) } }),
  };
}
