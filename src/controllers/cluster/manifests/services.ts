/** The headless Service that names the members, and the one that clients use. */
import type { Service } from "../../../framework/index.ts";
import { clientServiceName, ports } from "../model/addresses.ts";
import { clusterLabels } from "../model/annotations.ts";
import type { Observation } from "../model/state.ts";
import { ownedMetadata } from "./metadata.ts";

const port = (name: "client" | "peer") => ({ name, port: ports[name], targetPort: ports[name], protocol: "TCP" });

function service(observation: Observation, name: string, unreadyToo: boolean, spec: Service["spec"]): Service {
  const annotations = { "service.alpha.kubernetes.io/tolerate-unready-endpoints": String(unreadyToo) };
  return {
    metadata: { ...ownedMetadata(observation, name), annotations },
    spec: { ...spec, selector: clusterLabels(observation.name), publishNotReadyAddresses: unreadyToo },
  };
}

export const servicesOf = (observation: Observation) => [
  service(observation, observation.name, true, { clusterIP: "None", ports: [port("client"), port("peer")] }),
  service(observation, clientServiceName(observation.name), false, { ports: [port("client")] }),
];
