/** Reads the `applied` annotation, which lists the keys that an object got from the spec. */
import { z } from "zod";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";

const keys = z.array(z.string()).default([]);
const appliedKeys = z.object({ labels: keys, annotations: keys, spec: keys });

export function appliedTo(object: KubeObject) {
  try {
    return appliedKeys.parse(JSON.parse(annotationOf(object, "applied") ?? "{}"));
  } catch {
    return appliedKeys.parse({});
  }
}
