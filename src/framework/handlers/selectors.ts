/** Finds the resources that a selector means among those that the API server serves. */
import type { ServedResource } from "../../runtime/kube/discovery.ts";
import { nameOf } from "../../runtime/kube/resources.ts";
import { isCustomResource } from "../custom-resource.ts";

/** Every resource that can be watched, except Events. */
export const everything: unique symbol = Symbol("everything");

export interface ResourceQuery {
  /** `""` is the core group. */
  group?: string;
  /** The preferred one by default. */
  version?: string;
  kind?: string;
  plural?: string;
  singular?: string;
  shortName?: string;
  category?: string;
}

/** A string is a name as kubectl takes it: `pods`, `deploy`, `Job.batch` or `widgets.v1.example.com`. */
export type Selector = string | ResourceQuery | typeof everything;

export const describeSelector = (selector: Selector) =>
  selector === everything ? "everything" : JSON.stringify(isCustomResource(selector) ? nameOf(selector) : selector);

/** Whether the selector means one resource, rather than however many there are. */
export const isSpecific = (selector: Selector) =>
  typeof selector === "string" ||
  (selector !== everything && Boolean(selector.kind ?? selector.plural ?? selector.singular ?? selector.shortName));

export function versionOf(selector: Selector): string | undefined {
  if (typeof selector === "string") return parse(selector).version;
  return selector === everything ? undefined : selector.version;
}

/** Every served version that matches. Throws if a name could mean several resources. */
export function select(selector: Selector, served: ServedResource[]): ServedResource[] {
  const found = served.filter((resource) => matches(selector, resource));
  if (!isSpecific(selector)) return found.filter(({ watchable, kind }) => watchable && kind !== "Event");
  const core = found.filter(({ group }) => group === "");
  const preferred = core.length > 0 ? core : found;
  const names = [...new Set(preferred.map(nameOf))];
  if (names.length > 1)
    throw new Error(`${describeSelector(selector)} could mean ${names.join(" or ")}; name the group`);
  return preferred;
}

function parse(text: string) {
  const [name = "", ...rest] = text.toLowerCase().split(".");
  const version = /^v\d+((alpha|beta)\d+)?$/.test(rest[0] ?? "") ? rest.shift() : undefined;
  return { name, version, group: rest.length > 0 ? rest.join(".") : undefined };
}

function matches(selector: Selector, resource: ServedResource): boolean {
  if (selector === everything) return true;
  const { group, version, kind, plural, singular, shortNames, categories } = resource;
  const allows = (wanted: string | undefined, ...actual: string[]) => wanted === undefined || actual.includes(wanted);
  if (typeof selector === "string") {
    const wanted = parse(selector);
    const names = [plural, singular, kind.toLowerCase(), ...shortNames];
    return allows(wanted.group, group) && allows(wanted.version, version) && allows(wanted.name, ...names);
  }
  return (
    allows(selector.group, group) &&
    allows(selector.version, version) &&
    allows(selector.kind, kind) &&
    allows(selector.plural, plural) &&
    allows(selector.singular, singular) &&
    allows(selector.shortName, ...shortNames) &&
    allows(selector.category, ...categories)
  );
}
