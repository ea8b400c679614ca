// Starts the MinIO and Azurite servers that the scenarios share.
import { eventually } from "../lab/eventually.ts";
import { azuriteAccount, minioAccount, startStore, stores, type StoreName } from "../lab/stores.ts";
import { dial } from "./dial.ts";
import { Namespace } from "./namespace.ts";
import { isReady } from "./objects.ts";
import { withoutScope } from "./scope.ts";
import { hasLab, runId, theLab } from "./target.ts";

const upstream = {
  minio: { image: "quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z", command: ["minio"] },
  azurite: { image: "mcr.microsoft.com/azure-storage/azurite:3.37.0", command: ["azurite-blob"] },
};

/** `endpoint` is for specs, as Pods reach it; `localEndpoint` is for the test's own client. */
async function reach(name: StoreName) {
  if (!hasLab) return withoutScope(() => runInPod(name));
  const endpoint = await startStore(theLab(), name);
  return { endpoint, localEndpoint: endpoint };
}

async function runInPod(name: StoreName) {
  const { port, readyPath, args, env } = stores[name];
  const namespace = new Namespace(`stores-${runId}`);
  await namespace.create();
  const container = {
    name,
    ...upstream[name],
    args: args("/data"),
    env: Object.entries(env).map(([key, value]) => ({ name: key, value })),
    volumeMounts: [{ name: "data", mountPath: "/data" }],
    readinessProbe: {
      periodSeconds: 2,
      ...(readyPath ? { httpGet: { port, path: readyPath } } : { tcpSocket: { port } }),
    },
  };
  const spec = { containers: [container], volumes: [{ name: "data", emptyDir: {} }] };
  await namespace.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
  const pod = await eventually(
    async () => (await namespace.list("pods")).find((found) => found.metadata.name === name && isReady(found)) ?? false,
  );
  const { address } = await dial(pod, port);
  return { endpoint: `http://${pod.status.podIP}:${port}`, localEndpoint: `http://${address}` };
}

/** Shared by all scenarios, so make a bucket of your own. `secret` is the contents of an `awsSecret`. */
export async function minio() {
  const { accessKeyId, secretAccessKey, region } = minioAccount;
  const secret = {
    credentials: `[default]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n`,
    config: `[default]\nregion = ${region}\n`,
  };
  return { ...(await reach("minio")), ...minioAccount, secret };
}

/** Shared by all scenarios, so make a container of your own. The endpoints end in the account's name. */
export async function azurite() {
  const { account, key } = azuriteAccount;
  const { endpoint, localEndpoint } = await reach("azurite");
  const secret = { "storage-account": account, "storage-key": key };
  return { endpoint: `${endpoint}/${account}`, localEndpoint: `${localEndpoint}/${account}`, account, key, secret };
}
