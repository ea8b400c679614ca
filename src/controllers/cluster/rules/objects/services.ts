/** Keeps the cluster's peer and client Services. */
import { isDeepStrictEqual } from "node:util";
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { isOpenLoadBalancer } from "../../../../api/protections.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import {
  checksClientCertificates,
  clientServiceName,
  hasClientCertAuth,
  ports,
} from "../../../../resources/cluster/addresses.ts";
import { annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import type { Service } from "../../../../runtime/kube/objects.ts";
import { services } from "../../../../runtime/kube/resources.ts";
import { appliedTo } from "../../manifests/metadata.ts";
import { replacing } from "../../manifests/secrets.ts";
import { clientServiceSettings, servicesOf, withSettings } from "../../manifests/services.ts";
import { anyoneServes, isImporting } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";

const routes = (actual: Service, wanted: Service) =>
  isDeepStrictEqual(actual.spec?.selector, wanted.spec?.selector) &&
  Boolean(actual.spec?.publishNotReadyAddresses) === wanted.spec?.publishNotReadyAddresses;

/** The merge patch that sets the wanted values, and removes those that were applied earlier and have left the spec. */
function changes(actual: object = {}, wanted: object, applied: string[]) {
  const entries = Object.entries({ ...Object.fromEntries(applied.map((key) => [key, null])), ...wanted });
  return Object.fromEntries(
    entries.filter(([key, value]) => !isDeepStrictEqual(Reflect.get(actual, key) ?? null, value)),
  );
}

function patchForPolicy(state: ClusterState, actual: Service) {
  const { labels, annotations, spec, nodePort } = clientServiceSettings(state);
  const applied = appliedTo(actual);
  // Kubernetes may add a second family to the one that was asked for.
  const ipFamilies = actual.spec?.ipFamilies?.slice(0, state.spec.service?.ipFamilies?.length);
  const movesPort =
    nodePort && actual.spec?.ports?.some((each) => each.port === ports.client && each.nodePort !== nodePort);
  const changed = {
    labels: changes(actual.metadata.labels, labels, applied.labels),
    annotations: changes(actual.metadata.annotations, annotations, [...applied.annotations, annotationKeys.applied]),
    spec: {
      ...changes(Object.assign({}, actual.spec, { ipFamilies }), spec, applied.spec),
      ...(movesPort && {
        ports: actual.spec?.ports?.map((each) => (each.port === ports.client ? { ...each, nodePort } : each)),
      }),
    },
  };
  if (Object.values(changed).every((part) => Object.keys(part).length === 0)) return undefined;
  return { metadata: { labels: changed.labels, annotations: changed.annotations }, spec: changed.spec };
}

function repair(actual: Service, wanted: Service) {
  if (routes(actual, wanted) && controllerOf(actual)) return undefined;
  const { annotations, ownerReferences = [] } = wanted.metadata;
  const others = actual.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
  return {
    metadata: { annotations, ownerReferences: [...others, ...ownerReferences] },
    spec: {
      selector: replacing(actual.spec?.selector, wanted.spec?.selector),
      publishNotReadyAddresses: wanted.spec?.publishNotReadyAddresses,
    },
  };
}

const isOpen = (service: Service | undefined) => isOpenLoadBalancer(service?.spec, service?.metadata.annotations);
const wantsOpen = ({ spec: { service } }: ClusterState) => isOpenLoadBalancer(service, service?.annotations);

/** Returns undefined while that depends on an import's source which has not said. */
function asksForCredentials(state: ClusterState): boolean | undefined {
  const { spec, stored, source, sourceSetup, gateway, voters } = state;
  if (!isImporting(state) && !(source && spec.import?.method !== "Copy"))
    return hasClientCertAuth(spec) || wantsAuth(spec) || Boolean(stored.passwordLogin && !spec.auth);
  // Authentication stays as the source has it, and the gateway passes clients on to the source's own port.
  const avoidsPlainSource = spec.import?.clientTLSSecret ?? (voters.length > 0 && !gateway);
  return (hasClientCertAuth(spec) && Boolean(avoidsPlainSource)) || sourceSetup?.authentication;
}

/** One edit can ask for a load balancer and for credentials, and the members take longer to follow than the Service. */
function mayPublish(state: ClusterState): boolean {
  const { members, access, tlsChange } = state;
  const demandsCertificates = !tlsChange && members.every(({ pod }) => !pod || checksClientCertificates(pod.object));
  const hasLogins = access?.enabled ?? state.sourceSetup?.authentication;
  return Boolean(asksForCredentials(state) && (!anyoneServes(state) || hasLogins || demandsCertificates));
}

export function exposedService(state: ClusterState): Explanation | undefined {
  const name = clientServiceName(state.name);
  if (asksForCredentials(state) !== false) return undefined;
  if (isOpen(state.services.find(({ metadata }) => metadata.name === name)))
    return explained("DataExposed", `anyone can read and write all keys through the load balancer of ${name}`);
  return wantsOpen(state) && !state.tlsChange
    ? explained("DataExposed", "spec.service is not applied, because its load balancer would publish all keys")
    : undefined;
}

/**
 * Creates a missing Service, repairs one that routes wrongly or has no owner, and applies `spec.service`. Other fields
 * are left to the user.
 */
export function reconcileServices(state: ClusterState): Step[] {
  return servicesOf(state).flatMap((wanted): Step[] => {
    const { name } = wanted.metadata;
    const actual = state.services.find(({ metadata }) => metadata.name === name);
    const why = (verb: string) => ({ reason: "Preparing" as const, routine: true, message: `${verb} Service ${name}` });
    const takesPolicy =
      name === clientServiceName(state.name) && (!wantsOpen(state) || isOpen(actual) || mayPublish(state));
    if (!actual) {
      const object = takesPolicy ? withSettings(state, wanted) : wanted;
      // A quota on load balancers must not leave the clients without a Service.
      return [{ kind: "create", subjects: [{ resource: services, object, alternatives: [wanted] }], ...why("create") }];
    }
    const repairs = repair(actual, wanted);
    const patch = repairs ?? (takesPolicy ? patchForPolicy(state, actual) : undefined);
    return patch
      ? [{ kind: "patch", edits: [mergeEdit(services, actual, patch)], ...why(repairs ? "repair" : "update") }]
      : [];
  });
}
