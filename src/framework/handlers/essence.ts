/**
 * An object's essence, as Kopf calls it, is the part in which a change counts as an update. This extracts it, and
 * converts it to and from the form that is stored in an annotation.
 */
import { createHash } from "node:crypto";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import { at, type Fields, isFields, mapFields, merged, type Path } from "./json.ts";

/** All operators share this suffix, so that none mistakes another operator's annotations for an edit. */
export const domainOf = (operator: string) => `${operator}.handlers.local`;

const bookkeeping = /\.handlers\.local\/|^kopf\.zalando\.org\/|^kubectl\.kubernetes\.io\/last-applied-configuration$/;
const digestSize = 64;

/** Drops status and system metadata, except for the fields in `named`. */
export function essenceOf(object: object, named: Path[] = []): Fields {
  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...content } = object as Fields;
  const annotations = Object.entries(at(metadata, ["annotations"]) ?? {}).filter(([key]) => !bookkeeping.test(key));
  const essence = {
    ...content,
    metadata: { labels: at(metadata, ["labels"]) ?? {}, annotations: Object.fromEntries(annotations) },
  };
  return named
    .filter(([top, next]) => top === "status" || (top === "metadata" && next !== "annotations"))
    .filter((path) => at(object, path) !== undefined)
    .map((path) => path.reduceRight((value, key) => ({ [key]: value }), at(object, path)))
    .reduce<Fields>((all, field) => merged(all, field) as Fields, essence);
}

export const isSecret = ({ apiVersion, kind }: KubeObject) => apiVersion === "v1" && kind === "Secret";

/** Salted, so that equal passwords in two Secrets do not show as equal. */
export const digest = (value: unknown, { metadata }: KubeObject) =>
  `sha256:${createHash("sha256")
    .update(JSON.stringify([metadata.namespace, metadata.name, value]))
    .digest("base64url")}`;

/** Puts digests in place of a Secret's values, and of whatever would take the JSON past `budget` bytes. */
export function toStored(essence: Fields, object: KubeObject, budget: number): unknown {
  const fit = (value: unknown, limit: number): unknown => {
    if (Buffer.byteLength(JSON.stringify(value)) <= Math.max(limit, digestSize)) return value;
    const keys = isFields(value) ? Object.keys(value) : [];
    const share = (limit - Buffer.byteLength(JSON.stringify(keys))) / keys.length - 1;
    return isFields(value) && share >= digestSize
      ? mapFields(value, (field) => fit(field, share))
      : digest(value, object);
  };
  const { data } = essence;
  const concealed = isSecret(object) && isFields(data) && mapFields(data, (value) => digest(value, object));
  if (!concealed) return fit(essence, budget);
  // A digest of digests could not be checked against the object.
  const fits = JSON.stringify(concealed).length <= budget / 2;
  const { data: _data, ...rest } = essence;
  return { ...(fit(rest, budget / 2) as Fields), data: fits ? concealed : digest(data, object) };
}

/** Puts back each value that still matches its digest. One that has changed since stays a digest. */
export function fromStored(stored: unknown, now: unknown, object: KubeObject): unknown {
  if (isFields(stored)) return mapFields(stored, (value, key) => fromStored(value, at(now, [key]), object));
  const isDigest = typeof stored === "string" && stored.startsWith("sha256:");
  return isDigest && stored === digest(now, object) ? now : stored;
}
