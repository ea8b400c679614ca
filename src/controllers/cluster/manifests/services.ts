/** The headless Service that gives the members their DNS names, and the Service that clients use. */
import type { Service } from "../../../framework/index.ts";
import { clientServiceName, ports } from "../model/addresses.ts";
import { clusterLabels } from "../model/annotations.ts";
import type { ClusterState } from "../model/state.ts";
import { ownedMetadata } from "./metadata.ts";

const port = (name: "client" | "peer") => ({ name, port: ports[name], targetPort: ports[name], protocol: "TCP" });

function service(state: ClusterState, name: string, unreadyToo: boolean, spec: Service["spec"]): Service {
  const annotations = { "service.alpha.kubernetes.io/tolerate-unready-endpoints": String(unreadyToo) };
  return {
    metadata: { ...ownedMetadata(state, name), annotations },
    spec: { ...spec, selector: clusterLabels(state.name), publishNotReadyAddresses: unreadyToo },
  };
}

export const servicesOf = (state: ClusterState) => [
  service(state, state.name, true, { clusterIP: "None", ports: [port("client"), port("peer")] }),
  service(state, clientServiceName(state.name), false, { ports: [port("client")], ipFamilyPolicy: "PreferDualStack" }),
];
