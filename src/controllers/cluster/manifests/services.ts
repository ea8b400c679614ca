/** The headless Service that gives the members their DNS names, and the Services that clients use. */
import type { Service } from "../../../framework/index.ts";
import { clientServiceName, ports } from "../../../resources/cluster/addresses.ts";
import { annotationKeys, clusterLabels, slotLabel } from "../../../resources/cluster/annotations.ts";
import { memberServiceNames } from "../../../resources/cluster/client-service.ts";
import type { ClusterState } from "../model/state.ts";
import { ownedMetadata } from "./metadata.ts";

const port = (name: "client" | "peer") => ({ name, port: ports[name], targetPort: ports[name], protocol: "TCP" });

function service(state: ClusterState, name: string, unreadyToo: boolean, spec: Service["spec"]): Service {
  const annotations = { "service.alpha.kubernetes.io/tolerate-unready-endpoints": String(unreadyToo) };
  return {
    metadata: { ...ownedMetadata(state, name), annotations },
    spec: {
      ...spec,
      selector: { ...clusterLabels(state.name), ...spec?.selector },
      publishNotReadyAddresses: unreadyToo,
    },
  };
}

const forClients = { ports: [port("client")], ipFamilyPolicy: "PreferDualStack" };

export const servicesOf = (state: ClusterState) => [
  service(state, state.name, true, { clusterIP: "None", ports: [port("client"), port("peer")] }),
  service(state, clientServiceName(state.name), false, forClients),
  ...memberServiceNames(state).map((name, slot) =>
    service(state, name, false, { ...forClients, selector: { [slotLabel]: String(slot) } }),
  ),
];

/** What `spec.service` asks for, with a list of its keys so that one dropped from the spec can be removed. */
export function clientServiceSettings({ spec: { service: policy } }: ClusterState) {
  const { labels = {}, annotations = {}, nodePort, perMember: _, ...fields } = policy ?? {};
  // The API server stores no empty value, so one would seem to differ for ever.
  const spec = Object.fromEntries(Object.entries(fields).filter(([, value]) => value.length > 0));
  const applied = JSON.stringify({
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(annotations).sort(),
    spec: Object.keys(spec).sort(),
  });
  return {
    labels,
    annotations: { ...annotations, ...(policy && { [annotationKeys.applied]: applied }) },
    spec,
    nodePort,
  };
}

export function withSettings(state: ClusterState, { metadata, spec: own }: Service): Service {
  const { labels, annotations, spec, nodePort } = clientServiceSettings(state);
  return {
    metadata: {
      ...metadata,
      labels: { ...labels, ...metadata.labels },
      annotations: { ...annotations, ...metadata.annotations },
    },
    spec: { ...own, ...spec, ports: [{ ...port("client"), nodePort }] },
  };
}
