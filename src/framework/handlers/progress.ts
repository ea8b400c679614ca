/** What is stored on an object so that a restart repeats no finished handler: two annotations and a finalizer. */
import type { KubeObject } from "../../runtime/kube/objects.ts";
import { domainOf } from "./essence.ts";
import { at, type Fields, isFields } from "./json.ts";

/** The progress of one handler, kept until every handler has finished with the current change. Times are RFC 3339. */
export interface Entry {
  started?: string;
  failures?: number;
  /** When the next attempt is due. */
  delayed?: string;
  message?: string;
  done?: boolean;
  /** The state that the handler last finished on, which is where its next diff starts. */
  seen?: unknown;
  /** A digest of the change that `children` were declared for. */
  change?: string;
  children?: Entries;
}

export type Entries = Record<string, Entry>;

export interface Progress {
  phase?: "create" | "delete";
  handlers: Entries;
}

export const entryOf = (entries: Entries | undefined, id: string): Entry => {
  const entry = at(entries, [id]);
  return isFields(entry) ? entry : {};
};

export const dueAt = ({ delayed }: Entry) => Date.parse(delayed ?? "") || 0;

export const finalizerOf = (operator: string) => `${domainOf(operator)}/finalizer`;

export function annotationKeys(operator: string, { kind }: KubeObject) {
  // A Deployment's annotations are copied to its ReplicaSets.
  const suffix = kind === "ReplicaSet" ? "-replicaset" : "";
  return {
    handled: `${domainOf(operator)}/last-handled${suffix}`,
    progress: `${domainOf(operator)}/progress${suffix}`,
  };
}

export function readStored(operator: string, object: KubeObject): { handled?: Fields; progress?: Progress } {
  const keys = annotationKeys(operator, object);
  const progress = readAnnotation(object, keys.progress);
  return {
    handled: readAnnotation(object, keys.handled),
    progress: isFields(progress?.handlers) ? (progress as Fields & Progress) : undefined,
  };
}

/** A damaged annotation reads as an empty one, so that the object counts as updated and not as created again. */
function readAnnotation({ metadata }: KubeObject, key: string): Fields | undefined {
  const text = metadata.annotations?.[key];
  if (text === undefined) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    return isFields(value) ? value : {};
  } catch {
    return {};
  }
}
