/**
 * Builds a member's Pod. As built here, it can neither start nor bootstrap a cluster. A later step sets the annotations
 * that let it start and say how (see rules/members/start-pods.ts).
 */
import { wantsAuth } from "../../../api/auth-policy.ts";
import { healthPath } from "../../../etcd/metrics.ts";
import { supports } from "../../../etcd/versions.ts";
import type { Pod } from "../../../framework/index.ts";
import { clientURL, peerURL, ports, schemeOf } from "../../../resources/cluster/addresses.ts";
import { annotationKeys, servingCondition } from "../../../resources/cluster/annotations.ts";
import { advertisedAddress, nodeAddressVariable } from "../../../resources/cluster/client-service.ts";
import { etcdProgram } from "../../../resources/cluster/etcd-container.ts";
import { etcdctlCertificateFlags } from "../../../resources/cluster/tls/mounts.ts";
import type { Start } from "../model/observation.ts";
import type { Member, ClusterState } from "../model/state.ts";
import { stateForMember } from "../model/tls-setup.ts";
import { certificateVariables, tlsPartsOf } from "./certificates.ts";
import { checkDns, fromAnnotation, gateVolume } from "./check-dns.ts";
import { bootstrapAnnotations } from "./claim.ts";
import { compactionVariables, defragmentationVariables, environmentOf, probeTarget } from "./environment.ts";
import { imageDefaultsAnnotation } from "./images.ts";
import { pullSecretsOf } from "../../../resources/helper-pods/build.ts";
import { identityAnnotations, ownedMetadata, resumeOnlyAnnotations, userMetadata } from "./metadata.ts";
import { placementOf } from "./placement.ts";
import { securityOf } from "./security.ts";
import { sizingVariables } from "./sizing.ts";
import { templateHash } from "./template-hash.ts";
import { tokenSettings } from "./tokens.ts";
import { dataDirectory, storageOf } from "./volumes.ts";

function flagsOf(state: ClusterState, member: string, start: Start, tlsParts: ReturnType<typeof tlsPartsOf>): string[] {
  const { tls, record } = state;
  const advertised = advertisedAddress(state);
  const flags = {
    "data-dir": dataDirectory,
    name: member,
    "initial-advertise-peer-urls": peerURL(state, member),
    "listen-peer-urls": `${schemeOf(Boolean(tls.peer))}://0.0.0.0:${ports.peer}`,
    "listen-client-urls": tlsParts.clientSchemes.map((scheme) => `${scheme}://0.0.0.0:${ports.client}`).join(","),
    "advertise-client-urls": advertised ? `${schemeOf(Boolean(tls.server))}://${advertised}` : clientURL(state, member),
    "initial-cluster": "$(INITIAL_CLUSTER)",
    "initial-cluster-state": start === "found" ? "$(INITIAL_CLUSTER_STATE)" : "existing",
    ...(record.founding && { "initial-cluster-token": record.founding.token }),
    ...tlsParts.flags,
  };
  return Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
}

/** There is no liveness probe: killing a member that is slow to load or defragment would only make it slower. */
function readinessProbe({ spec, tls, target }: ClusterState) {
  const timing = { periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 3 };
  const asked = probeTarget(spec, target.version);
  // A full database must stay reachable, or nobody could delete from it.
  if (asked !== "etcdctl") return { ...timing, httpGet: { path: healthPath, port: ports[asked] } };

  const endpoint = `--endpoints=${schemeOf(Boolean(tls.server))}://localhost:${ports.client}`;
  const command = [
    "/usr/local/bin/etcdctl",
    endpoint,
    ...(tls.server ? etcdctlCertificateFlags : []),
    "endpoint",
    "health",
  ];
  return { ...timing, periodSeconds: 2, exec: { command } };
}

export function podOf(
  cluster: ClusterState,
  member: Pick<Member, "name" | "id" | "claim" | "listed">,
  start: Start,
): Pod {
  const state = stateForMember(cluster, member);
  const { spec, target } = state;
  const { name, claim } = member;
  const security = securityOf(state);
  const shared = { resources: spec.pod?.resources, securityContext: security.container };
  const probe = { ...readinessProbe(state), ...spec.pod?.readinessProbe };
  const tlsParts = tlsPartsOf(state, !wantsAuth(spec) || "exec" in probe);
  const storage = storageOf(state, member);
  const advertised = advertisedAddress(state);
  const { schedulerName, runtimeClassName, dnsConfig, hostAliases } = spec.pod ?? {};
  const { labels, annotations } = userMetadata(state, name);
  const tokens = tokenSettings(state);
  // Without learners a joiner votes at once, so it must prove that its image runs before it is added.
  const checkImage = start === "join" && !joinsAsLearner(state);
  return {
    metadata: {
      ...ownedMetadata(state, name),
      labels,
      annotations: {
        // An injected sidecar may come first.
        "kubectl.kubernetes.io/default-container": "etcd",
        ...annotations,
        ...identityAnnotations(state, member),
        ...bootstrapAnnotations(state),
        ...resumeOnlyAnnotations(state, name),
        ...imageDefaultsAnnotation(state),
        ...tlsParts.annotations,
        ...tokens.annotations,
        ...(advertised && { [annotationKeys.advertises]: advertised }),
        [annotationKeys.start]: start,
        [annotationKeys.version]: target.version,
        [annotationKeys.image]: target.image,
        [annotationKeys.template]: templateHash(state, claim !== undefined),
      },
    },
    spec: {
      hostname: name,
      subdomain: state.name,
      restartPolicy: "Always",
      automountServiceAccountToken: false,
      // A Service named etcd would otherwise set variables that etcd reads as its own.
      enableServiceLinks: false,
      serviceAccountName: spec.pod?.serviceAccountName,
      imagePullSecrets: pullSecretsOf(state),
      securityContext: security.pod,
      readinessGates: [{ conditionType: servingCondition }],
      schedulerName,
      runtimeClassName,
      dnsConfig,
      hostAliases,
      ...placementOf(state, start === "join"),
      initContainers: [
        ...userContainers(state, "initContainers"),
        ...(checkImage
          ? [{ ...shared, name: "check-image", image: target.image, command: [etcdProgram, "--version"] }]
          : []),
        { ...shared, ...checkDns(state, name) },
      ],
      containers: [
        {
          ...shared,
          name: "etcd",
          image: target.image,
          command: [etcdProgram, ...flagsOf(state, name, start, tlsParts)],
          env: [
            ...compactionVariables(state),
            ...defragmentationVariables(state),
            ...sizingVariables(state),
            ...environmentOf(state),
            ...certificateVariables(state),
            ...tokens.env,
            ...storage.env,
            ...(spec.service?.type === "NodePort"
              ? [{ name: nodeAddressVariable, valueFrom: { fieldRef: { fieldPath: "status.hostIP" } } }]
              : []),
            { name: "INITIAL_CLUSTER", valueFrom: fromAnnotation("initialCluster") },
            { name: "INITIAL_CLUSTER_STATE", valueFrom: fromAnnotation("initialState") },
          ],
          ports: [
            { name: "server", containerPort: ports.peer },
            { name: "client", containerPort: ports.client },
            { name: "metrics", containerPort: ports.metrics },
          ],
          readinessProbe: probe,
          terminationMessagePolicy: "FallbackToLogsOnError",
          volumeMounts: [
            ...storage.mounts,
            ...tlsParts.volumes.map(({ mount }) => mount),
            ...tokens.mounts,
            ...(spec.pod?.volumeMounts ?? []),
          ],
        },
        ...userContainers(state, "sidecars"),
      ],
      volumes: [
        ...storage.volumes,
        gateVolume,
        ...tlsParts.volumes.map(({ volume }) => volume),
        ...tokens.volumes,
        ...(spec.pod?.volumes ?? []),
      ],
    },
  };
}

/** The user's containers get the same security defaults as etcd's, so that the Pod stays at the restricted level. */
export function userContainers(state: ClusterState, field: "sidecars" | "initContainers") {
  return (state.spec.pod?.[field] ?? []).map((container) => {
    const pod = { ...state.spec.pod, containerSecurityContext: container.securityContext };
    return { ...container, securityContext: securityOf({ ...state, spec: { ...state.spec, pod } }).container };
  });
}

/** Every voter's release must support learners, and so must the new member's. */
export const joinsAsLearner = ({ voters, target }: ClusterState) =>
  [...voters, target].every(({ version }) => version === undefined || supports(version, "learners"));
