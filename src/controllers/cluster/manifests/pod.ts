/** A member's Pod. It is born gated and sealed: only a later step lets it start, and says as what. */
import { wantsAuth } from "../../../api/auth-policy.ts";
import { supports } from "../../../etcd/versions.ts";
import type { Pod } from "../../../framework/index.ts";
import { clientURL, peerURL, ports, schemeOf } from "../model/addresses.ts";
import { marks, servingCondition } from "../model/annotations.ts";
import type { Start } from "../model/observation.ts";
import type { Member, Observation } from "../model/state.ts";
import {
  certificateFlags,
  certificateMarks,
  certificateVariables,
  certificateVolumes,
  etcdctlCertificateFlags,
} from "./certificates.ts";
import { checkDns, fromMark, gateVolume } from "./check-dns.ts";
import { foundingMarks } from "./claim.ts";
import { compactionVariables, environmentOf, probeTarget } from "./environment.ts";
import { defaultsMark, pullSecretsOf } from "./images.ts";
import { identityMarks, ownedMetadata, sealMarks, userMetadata } from "./metadata.ts";
import { placementOf } from "./placement.ts";
import { securityOf } from "./security.ts";
import { sizingVariables } from "./sizing.ts";
import { templateHash } from "./template-hash.ts";

export const etcdProgram = "/usr/local/bin/etcd";
export const dataMount = { name: "etcd-data", mountPath: "/var/etcd" };
export const dataDirectory = `${dataMount.mountPath}/data`;

function flagsOf(observation: Observation, member: string, start: Start): string[] {
  const { tls, record } = observation;
  const flags = {
    "data-dir": dataDirectory,
    name: member,
    "initial-advertise-peer-urls": peerURL(observation, member),
    "listen-peer-urls": `${schemeOf(Boolean(tls.peer))}://0.0.0.0:${ports.peer}`,
    "listen-client-urls": `${schemeOf(Boolean(tls.server))}://0.0.0.0:${ports.client}`,
    "advertise-client-urls": clientURL(observation, member),
    "initial-cluster": "$(INITIAL_CLUSTER)",
    "initial-cluster-state": start === "found" ? "$(INITIAL_CLUSTER_STATE)" : "existing",
    ...(record.founding && { "initial-cluster-token": record.founding.token }),
    ...(tls.peer && certificateFlags("peer")),
    ...(tls.server && certificateFlags("server")),
  };
  return Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
}

/** There is no liveness probe: killing a member that is slow to load or defragment would only make it slower. */
function readinessProbe({ spec, tls, target }: Observation) {
  const timing = { periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 3 };
  // A full database must stay reachable, or nobody could delete from it.
  const path = "/health?exclude=NOSPACE";
  const asked = probeTarget(spec, target.version);
  if (asked !== "etcdctl") return { ...timing, httpGet: { path, port: ports[asked] } };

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

export function podOf(observation: Observation, member: Pick<Member, "name" | "id" | "claim">, start: Start): Pod {
  const { spec, target, tls } = observation;
  const { name, claim } = member;
  const security = securityOf(observation);
  const shared = { resources: spec.pod?.resources, securityContext: security.container };
  const probe = readinessProbe(observation);
  const certificates = certificateVolumes(tls, !wantsAuth(spec) || "exec" in probe);
  const { labels, annotations } = userMetadata(observation, name);
  // Without learners a joiner votes at once, so it must prove that its image runs before it is added.
  const checkImage = start === "join" && !joinsAsLearner(observation);
  return {
    metadata: {
      ...ownedMetadata(observation, name),
      labels,
      annotations: {
        ...annotations,
        ...identityMarks(observation, member),
        ...foundingMarks(observation),
        ...sealMarks(observation, name),
        ...defaultsMark(observation),
        ...certificateMarks(tls),
        [marks.start]: start,
        [marks.version]: target.version,
        [marks.image]: target.image,
        [marks.template]: templateHash(observation, claim !== undefined),
      },
    },
    spec: {
      hostname: name,
      subdomain: observation.name,
      restartPolicy: "Always",
      automountServiceAccountToken: false,
      // A Service named etcd would otherwise set variables that etcd reads as its own.
      enableServiceLinks: false,
      serviceAccountName: spec.pod?.serviceAccountName,
      imagePullSecrets: pullSecretsOf(observation),
      securityContext: security.pod,
      readinessGates: [{ conditionType: servingCondition }],
      ...placementOf(observation),
      initContainers: [
        ...(checkImage
          ? [{ ...shared, name: "check-image", image: target.image, command: [etcdProgram, "--version"] }]
          : []),
        { ...shared, ...checkDns(observation, name) },
      ],
      containers: [
        {
          ...shared,
          name: "etcd",
          image: target.image,
          command: [etcdProgram, ...flagsOf(observation, name, start)],
          env: [
            ...compactionVariables(observation),
            ...sizingVariables(observation),
            ...environmentOf(spec),
            ...certificateVariables(observation),
            { name: "INITIAL_CLUSTER", valueFrom: fromMark("initialCluster") },
            { name: "INITIAL_CLUSTER_STATE", valueFrom: fromMark("initialState") },
          ],
          ports: [
            { name: "server", containerPort: ports.peer },
            { name: "client", containerPort: ports.client },
            { name: "metrics", containerPort: ports.metrics },
          ],
          readinessProbe: probe,
          terminationMessagePolicy: "FallbackToLogsOnError",
          volumeMounts: [dataMount, ...certificates.map(({ mount }) => mount)],
        },
      ],
      volumes: [
        { name: dataMount.name, ...(claim ? { persistentVolumeClaim: { claimName: name } } : { emptyDir: {} }) },
        gateVolume,
        ...certificates.map(({ volume }) => volume),
      ],
    },
  };
}

/** Every voter must know of learners, and so must the joiner. */
export const joinsAsLearner = ({ voters, target }: Observation) =>
  [...voters, target].every(({ version }) => version === undefined || supports(version, "learners"));
