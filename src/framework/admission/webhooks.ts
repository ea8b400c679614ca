/** The webhook configurations that send the API server's requests to the handlers. */
import { createHash } from "node:crypto";
import type { ServedResource } from "../../runtime/kube/discovery.ts";
import { expressionsOf, type NamespacePatterns } from "../../runtime/kube/namespaces.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { Resource } from "../../runtime/kube/resources.ts";
import type { Handler } from "../handlers/declaration.ts";
import { domainOf } from "../handlers/essence.ts";
import { absent } from "../handlers/filters.ts";
import type { Host } from "../handlers/host.ts";
import { describeSelector, select, versionOf } from "../handlers/selectors.ts";
import { operationsOf } from "./review.ts";

/** Where to listen, and how the API server gets there: through a Service in the operator's namespace, or at a URL. */
export type AdmissionOptions = { host?: string; port: number } & (
  { service: string; servicePort?: number; url?: never } | { url: string; service?: never }
);

export interface Webhook {
  /** A DNS label, unique in the operator. It is the last part of the webhook's URL too. */
  name: string;
  /** The declarations of one function for one selector; the first sets the webhook's options. */
  handlers: [Handler, ...Handler[]];
}

const configuration = (kind: string): Resource<KubeObject & { webhooks?: object[] }> => ({
  group: "admissionregistration.k8s.io",
  version: "v1",
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: false,
});

export const configurations = {
  validate: configuration("ValidatingWebhookConfiguration"),
  mutate: configuration("MutatingWebhookConfiguration"),
};

export function webhooksOf(handlers: Handler[]): Webhook[] {
  const groups = Map.groupBy(handlers, ({ kind, id, selector, subresource }) => {
    const hash = createHash("sha256").update(JSON.stringify([kind, id, describeSelector(selector), subresource]));
    const words =
      id
        .slice(0, 50)
        .toLowerCase()
        .match(/[a-z0-9]+/g) ?? [];
    return [...words, hash.digest("hex").slice(0, 6)].join("-");
  });
  return [...groups].flatMap(([name, [first, ...rest]]) => (first ? [{ name, handlers: [first, ...rest] }] : []));
}

/** The name or address that the serving certificate must carry. */
export function hostOf({ service, url }: AdmissionOptions, namespace: string): string {
  if (service) return `${service}.${namespace}.svc`;
  const parsed = URL.parse(url ?? "");
  if (parsed?.protocol !== "https:") throw new Error("admission needs the name of a Service, or an https:// URL");
  return parsed.hostname.replace(/^\[|\]$/g, "");
}

export function webhookManifest(
  { name, handlers }: Webhook,
  { host, options, ca, served }: { host: Host; options: AdmissionOptions; ca: string; served: ServedResource[] },
) {
  const [{ selector, subresource, sideEffects, ignoreFailures, labels }] = handlers;
  const { namespace, namespaces, clusterWide } = host;
  // With one version in the rule, the API server converts requests for the others to it.
  const resources = select(selector, served).filter(
    (one, _, all) =>
      versionOf(selector) || one === all.find(({ group, plural }) => group === one.group && plural === one.plural),
  );
  const target = options.service
    ? { service: { namespace, name: options.service, port: options.servicePort ?? 443, path: `/${name}` } }
    : { url: `${options.url?.replace(/\/+$/, "")}/${name}` };
  return {
    name: `${name}.${domainOf(host.name)}`,
    admissionReviewVersions: ["v1"],
    clientConfig: { caBundle: btoa(ca), ...target },
    sideEffects: sideEffects ? "NoneOnDryRun" : "None",
    failurePolicy: ignoreFailures ? "Ignore" : "Fail",
    namespaceSelector: clusterWide || namespaces ? {} : { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    matchConditions: namespaces && [{ name: "namespaces", expression: namespaceCondition(namespaces) }],
    objectSelector: { matchExpressions: handlers.length === 1 ? labelExpressions(labels) : [] },
    rules: resources.map(({ group, version, plural }) => ({
      apiGroups: [group],
      apiVersions: [version],
      resources: [subresource ? `${plural}/${subresource}` : plural],
      operations: [...new Set(handlers.flatMap(operationsOf))],
    })),
  };
}

/** A label selector cannot express a glob. The API server checks this itself, so no other namespace depends on us. */
function namespaceCondition(patterns: NamespacePatterns): string {
  const { included, excluded } = expressionsOf(patterns);
  const inside = `request.namespace.matches('${included}') && !request.namespace.matches('${excluded}')`;
  return `!has(request.namespace) || request.namespace == '' || ${inside}`;
}

/** Lets the API server skip objects that a handler would not look at, even while the operator is down. */
function labelExpressions(labels: Handler["labels"] = {}) {
  return Object.entries(labels).flatMap(([key, match]): object[] => {
    if (typeof match === "function") return [];
    if (typeof match === "string") return [{ key, operator: "In", values: [match] }];
    return [{ key, operator: match === absent ? "DoesNotExist" : "Exists" }];
  });
}
