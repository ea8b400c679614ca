/** What the API server serves, from its two aggregated discovery documents. */
import type { Resource } from "./resources.ts";
import type { ApiServer } from "./server.ts";

export interface ServedResource extends Resource {
  singular: string;
  shortNames: string[];
  categories: string[];
  watchable: boolean;
  hasStatus: boolean;
}

interface Group {
  metadata: { name?: string };
  versions?: { version: string; resources?: Entry[] }[];
}

interface Entry {
  resource: string;
  responseKind?: { kind: string };
  scope: "Namespaced" | "Cluster";
  singularResource: string;
  verbs?: string[];
  shortNames?: string[];
  categories?: string[];
  subresources?: { subresource: string }[];
}

const headers = { accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };

/** Every version of every resource, a group's preferred version first. */
export async function discover(server: ApiServer, signal: AbortSignal): Promise<ServedResource[]> {
  const documents = await Promise.all(
    ["/api", "/apis"].map((path) => server.request<{ items?: Group[] }>({ path, headers, signal })),
  );
  return documents
    .flatMap(({ items = [] }) => items)
    .flatMap(({ metadata: { name: group = "" }, versions = [] }) =>
      versions.flatMap(({ version, resources = [] }) => resources.map((entry) => served(group, version, entry))),
    );
}

function served(group: string, version: string, entry: Entry): ServedResource {
  const { resource: plural, verbs = [], shortNames = [], categories = [], subresources = [] } = entry;
  return {
    group,
    version,
    plural,
    shortNames,
    categories,
    kind: entry.responseKind?.kind ?? "",
    singular: entry.singularResource,
    namespaced: entry.scope === "Namespaced",
    watchable: verbs.includes("list") && verbs.includes("watch"),
    hasStatus: subresources.some(({ subresource }) => subresource === "status"),
  };
}
