// Kubernetes objects as JSON, over HTTP, so that polling starts no process.
import { text } from "node:stream/consumers";
import { tolerate, type Json } from "../lab/api.ts";
import { eventually } from "../lab/eventually.ts";
import type { RunOptions } from "../lab/programs.ts";
import { defer } from "./scope.ts";
import { dial } from "./dial.ts";
import { api, kubectl } from "./target.ts";

interface Served {
  apiVersion: string;
  plural: string;
  kind: string;
  namespaced: boolean;
}

let served: Served[] = [];

async function discover(matches: (resource: Served) => boolean, name: string): Promise<Served> {
  if (!served.some(matches)) {
    const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    const lists = await Promise.all(["/api", "/apis"].map((path) => api.request("GET", path, undefined, { accept })));
    served = lists.flatMap(({ items }) => items).flatMap(resourcesOf);
  }
  const found = served.find(matches);
  if (!found) throw new Error(`the API server does not serve ${name}`);
  return found;
}

function resourcesOf(group: Json): Served[] {
  return group.versions.flatMap(({ version, resources = [] }: Json) =>
    resources.map(({ resource, responseKind, scope }: Json) => ({
      apiVersion: group.metadata.name ? `${group.metadata.name}/${version}` : version,
      plural: resource,
      kind: responseKind?.kind,
      namespaced: scope === "Namespaced",
    })),
  );
}

/**
 * Objects of these kinds use CPU for as long as they exist, so they are deleted when the test that applied them ends.
 */
const busyKinds = new Set(["Pod", "EtcdCluster", "EtcdBackup", "EtcdRestore"]);

/** A Kubernetes cluster, and the way there. `env` is for kubectl, Helm and the plugin. */
export interface Place {
  api: typeof api;
  dial: typeof dial;
  env: NodeJS.ProcessEnv;
}

/** Kinds are named by their plural. A name may carry a subresource: `patch("etcdclusters", "a/status", ...)`. */
export class Objects {
  readonly name: string;

  readonly place: Place;

  constructor(namespace: string, place: Place = { api, dial, env: {} }) {
    this.name = namespace;
    this.place = place;
  }

  /** Resolves to `undefined` if there is none. */
  async get(plural: string, name: string): Promise<Json> {
    return this.place.api.request("GET", await this.path(plural, name)).catch(tolerate(404));
  }

  async list(plural: string, labelSelector = ""): Promise<Json[]> {
    return (
      await this.place.api.request(
        "GET",
        `${await this.path(plural)}?${new URLSearchParams({ labelSelector }).toString()}`,
      )
    ).items;
  }

  /** Every version that an object has had since this one, oldest first. */
  async versionsAfter(plural: string, { metadata: { name, resourceVersion } }: Json): Promise<Json[]> {
    const query = `watch=true&timeoutSeconds=1&fieldSelector=metadata.name=${name}&resourceVersion=${resourceVersion}`;
    const lines = (await text(await this.place.api.stream(`${await this.path(plural)}?${query}`))).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line).object);
  }

  /** Server-side apply. */
  async apply(object: Json): Promise<Json> {
    const { apiVersion, kind, metadata } = object;
    const resource = await discover((found) => found.apiVersion === apiVersion && found.kind === kind, kind);
    const path = `${this.collection(resource)}/${metadata.name}?fieldManager=e2e&force=true`;
    const applied = await this.place.api.request("PATCH", path, object, {
      "content-type": "application/apply-patch+yaml",
    });
    if (busyKinds.has(kind)) defer(() => this.delete(resource.plural, metadata.name));
    return applied;
  }

  /** A merge patch, or a JSON patch if given a list. */
  async patch(plural: string, name: string, patch: object): Promise<Json> {
    const headers = Array.isArray(patch) ? { "content-type": "application/json-patch+json" } : {};
    return this.place.api.request("PATCH", await this.path(plural, name), patch, headers);
  }

  /** Does not wait. Takes DeleteOptions, such as `{ gracePeriodSeconds: 0 }`. */
  async delete(plural: string, name: string, options: object = {}): Promise<void> {
    await this.place.api.request("DELETE", await this.path(plural, name), options).catch(tolerate(404));
  }

  applySecret(name: string, stringData: Record<string, string>, type = "Opaque"): Promise<Json> {
    const encoded = Object.entries(stringData).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
    return this.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name },
      type,
      data: Object.fromEntries(encoded),
    });
  }

  /** The Events of one object, or of the whole namespace. */
  async events(name?: string): Promise<Json[]> {
    return (await this.list("events")).filter(({ involvedObject }) => !name || involvedObject.name === name);
  }

  /** Waits for an object's Event, since Events are posted in the background. */
  event(name: string, reason: string): Promise<Json> {
    return eventually(async () => (await this.events(name)).find((event) => event.reason === reason) ?? false);
  }

  /** Takes PodLogOptions, such as `{ container: "check-dns", previous: "true" }`. */
  async logs(pod: string, options: Record<string, string> = {}): Promise<string> {
    return this.place.api.request(
      "GET",
      `${await this.path("pods", pod)}/log?${new URLSearchParams(options).toString()}`,
    );
  }

  kubectl(args: string[], options?: RunOptions): Promise<string> {
    return kubectl([`--namespace=${this.name}`, ...args], { ...options, env: { ...this.place.env, ...options?.env } });
  }

  async path(plural: string, name?: string): Promise<string> {
    const collection = this.collection(await discover((found) => found.plural === plural, plural));
    return name ? `${collection}/${name}` : collection;
  }

  private collection({ apiVersion, plural, namespaced }: Served): string {
    const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    return namespaced ? `${root}/namespaces/${this.name}/${plural}` : `${root}/${plural}`;
  }
}

export function conditionOf(object: Json, type: string): Json {
  return object?.status?.conditions?.find((condition: Json) => condition.type === type);
}

export function isReady(pod: Json): boolean {
  return !pod.metadata.deletionTimestamp && conditionOf(pod, "Ready")?.status === "True";
}
