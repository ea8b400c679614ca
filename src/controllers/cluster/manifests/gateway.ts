/** A TCP proxy to an import's source. It stands behind the client Service while the cluster's only member is a learner. */
import type { Pod } from "../../../framework/index.ts";
import { gatewayName, ports } from "../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf } from "../../../resources/cluster/annotations.ts";
import { etcdProgram } from "../../../resources/cluster/etcd-container.ts";
import type { ClusterState } from "../model/state.ts";
import { pullSecretsOf } from "../../../resources/helper-pods/build.ts";
import { ownedMetadata } from "./metadata.ts";
import { securityOf } from "./security.ts";
import { fingerprint } from "./template-hash.ts";

export const gatewayCommand = (addresses: string[]) => [
  etcdProgram,
  "gateway",
  "start",
  `--listen-addr=0.0.0.0:${ports.client}`,
  `--endpoints=${addresses.toSorted().join(",")}`,
  "--retry-delay=1s",
];

const settingsOf = ({ spec, target }: ClusterState) => fingerprint([spec.pod, target.image]);

export const isGatewayOutdated = (state: ClusterState) => annotationOf(state.gateway, "template") !== settingsOf(state);

export function gatewayPod(state: ClusterState, addresses: string[]): Pod {
  const { name, spec, target } = state;
  const { labels, annotations, resources, nodeSelector, tolerations, serviceAccountName, priorityClassName } =
    spec.pod ?? {};
  const metadata = ownedMetadata(state, gatewayName(name));
  const security = securityOf(state);
  return {
    metadata: {
      ...metadata,
      labels: { ...labels, ...metadata.labels },
      annotations: { ...annotations, [annotationKeys.template]: settingsOf(state) },
    },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 1,
      dnsConfig: spec.pod?.dnsConfig,
      hostAliases: spec.pod?.hostAliases,
      nodeSelector,
      tolerations,
      serviceAccountName,
      priorityClassName,
      imagePullSecrets: pullSecretsOf(state),
      securityContext: security.pod,
      containers: [
        {
          name: "gateway",
          image: target.image,
          command: gatewayCommand(addresses),
          resources,
          securityContext: security.container,
          readinessProbe: { tcpSocket: { port: ports.client }, periodSeconds: 1 },
        },
      ],
    },
  };
}
