/**
 * Runs a temporary Pod for etcdctl when a member's Pod lacks the client certificate or a password. An exec could pass
 * those only as arguments, which the API server logs.
 */
import { rootPasswordKey, rootPasswordSecret } from "../../../api/auth-policy.ts";
import { qualified } from "../../../api/kind.ts";
import { tlsSecrets } from "../../../api/tls-policy.ts";
import { minorOf } from "../../../etcd/versions.ts";
import { type Pod, pods, secrets } from "../../../framework/index.ts";
import { etcdctlVariables, etcdProgram } from "../../../resources/cluster/etcd-container.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { certificateVolumes } from "../../../resources/cluster/tls/mounts.ts";
import { createFirstAdmitted, helperPodSpec, resourceVariants } from "../../../resources/helper-pods/build.ts";
import { addressOnceRunning, waitForPod } from "../../../resources/helper-pods/wait.ts";
import { type Certified, readCertified } from "../../../resources/secrets/certificates.ts";
import { passwordIn } from "../../../resources/secrets/passwords.ts";
import type { Cluster, ValidCluster } from "../shared/clusters.ts";
import { interruption } from "../shared/helper-pods.ts";
import type { Session } from "../shared/session.ts";

export interface Login {
  user?: string;
  tlsSecret?: string;
}

const lifetimeSeconds = 3600;
const startsWithin = 120_000;

const resources = { requests: { cpu: "10m", memory: "32Mi" }, limits: { cpu: "1", memory: "512Mi" } };

function passwordSecretOf({ name, spec }: Cluster, user: string): { name: string; key?: string } {
  if (user === "root") return { name: rootPasswordSecret(name, spec?.auth), key: rootPasswordKey(spec?.auth) };
  const users = spec?.auth?.users ?? [];
  const declared = users.find((candidate) => candidate.name === user);
  if (declared) return { name: declared.passwordSecret, key: declared.passwordKey };
  throw new Error(
    `spec.auth of "${name}" has no user "${user}"; use ${["root", ...users.map((u) => u.name)].join(", ")}`,
  );
}

/**
 * The operator ignores a trailing newline or the like in the Secret. If there is one, `cleaned` is the password without
 * it.
 */
async function readPassword({ client }: Session, cluster: Cluster, user: string) {
  const { name, key = "password" } = passwordSecretOf(cluster, user);
  const secret = await client.get(secrets, { namespace: cluster.namespace, name });
  const password = passwordIn(secret, cluster.namespace, name, key);
  if (typeof password !== "string") throw new Error(password.message);
  const encoded = Buffer.from(password).toString("base64");
  return { secret: { name, key }, cleaned: encoded === secret?.data?.[key] ? undefined : encoded };
}

const ownedBy = ({ apiVersion = "v1", kind = "Pod", metadata: { name, uid = "" } }: Pod | Cluster["object"]) => [
  { apiVersion, kind, name, uid },
];

function clientPod(
  cluster: Cluster,
  member: Pod,
  name: string,
  certified?: Certified,
  login?: { user: string; secret: { name: string; key: string } },
): Pod {
  const memberSpec = member.spec ?? { containers: [] };
  const { image, securityContext } = etcdSpecOf(member) ?? {};
  const certificates = certificateVolumes({ operator: certified, complete: true });
  const credentials = login && [
    { name: "PASSWORD", valueFrom: { secretKeyRef: login.secret } },
    { name: "ETCDCTL_USER", value: `${login.user}:$(PASSWORD)` },
  ];
  return {
    metadata: {
      name,
      namespace: cluster.namespace,
      labels: { [qualified("ctl-of")]: cluster.name },
      ownerReferences: ownedBy(cluster.object),
    },
    spec: helperPodSpec(
      { spec: {} },
      {
        // The member's node has already pulled the image.
        nodeName: memberSpec.nodeName,
        tolerations: memberSpec.tolerations,
        imagePullSecrets: memberSpec.imagePullSecrets,
        serviceAccountName: memberSpec.serviceAccountName,
        securityContext: memberSpec.securityContext,
        activeDeadlineSeconds: lifetimeSeconds,
        containers: [
          {
            name: "etcd",
            image,
            // The image may have no `sleep`, so a gateway that listens on loopback keeps the container running.
            command: [etcdProgram, "gateway", "start", "--listen-addr=127.0.0.1:23790"],
            env: [...etcdctlVariables(minorOf({ version: cluster.status.currentVersion })), ...(credentials ?? [])],
            resources,
            securityContext,
            volumeMounts: certificates.map(({ mount }) => mount),
          },
        ],
        volumes: certificates.map(({ volume }) => volume),
      },
    ),
  };
}

export async function withClientPod<T>(
  session: Session,
  cluster: ValidCluster,
  member: Pod,
  { user, tlsSecret }: Login,
  use: (pod: Pod) => Promise<T>,
): Promise<T> {
  const { client } = session;
  const { namespace } = cluster;
  const known = tlsSecrets(cluster.name, cluster.spec.TLS);
  // With TLS.auto, prefer the client certificate, so that only the operator uses the root user's.
  const certificate = tlsSecret ?? known.client ?? known.operator;
  const certified = certificate ? await readCertified(client, namespace, certificate, "etcd-client") : undefined;
  const password = user === undefined ? undefined : await readPassword(session, cluster, user);
  const name = `${cluster.name}-ctl-${crypto.randomUUID().slice(0, 6)}`;
  const login =
    user && password ? { user, secret: password.cleaned ? { name, key: "password" } : password.secret } : undefined;

  using signal = interruption();
  const wanted = clientPod(cluster, member, name, certified, login);
  const pod = await createFirstAdmitted(client, pods, resourceVariants(wanted, "etcd", cluster.spec.pod?.resources));
  try {
    if (password?.cleaned) {
      const metadata = { name, namespace, ownerReferences: ownedBy(pod) };
      await client.create(secrets, { metadata, data: { password: password.cleaned } });
    }
    const until = addressOnceRunning("etcd");
    await waitForPod(client, pod.metadata, { container: "etcd", until, timeout: startsWithin, signal });
    return await use(pod);
  } finally {
    await client.delete(pods, pod);
  }
}
