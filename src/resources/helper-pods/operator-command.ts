/** Runs one command of the operator's image in a Pod, for work that needs a disk or a namespace's volume. */
import { randomBytes } from "node:crypto";
import type { ClusterSpec } from "../../api/cluster.ts";
import { qualified } from "../../api/kind.ts";
import {
  isAlreadyExists,
  type KubeClient,
  type KubeObject,
  type Pod,
  pods,
  type Resource,
  secrets,
} from "../../framework/index.ts";
import { apiVersionOf } from "../../runtime/kube/resources.ts";
import { channelPort } from "../../snapshots/transfer/channel.ts";
import type { AssignedIDs, ReadAssignedIDs } from "./assigned-ids.ts";
import {
  bypassMesh,
  createFirstAdmitted,
  helperPodSpec,
  operatorProgram,
  type PodSpec,
  resourceVariants,
  restrictedPod,
} from "./build.ts";
import { addressOnceRunning, hasExited, waitForPod } from "./wait.ts";

export const helperLabel = qualified("helper");
const ownerLabel = qualified("helper-of");
export const helperContainer = "helper";

export interface HelperSettings {
  image: string;
  pullSecrets?: string[];
  assignedIDs?: ReadAssignedIDs;
}

export interface Helper extends HelperSettings {
  role: "volume-server" | "backup-reader" | "key-restore";
  /** The object that it works for. Each has at most one helper, which is deleted with it if `resource` is given. */
  owner: KubeObject;
  resource?: Resource;
  args: string[];
  /** Each volume is mounted at the path that is its key. */
  volumes: Record<string, Omit<NonNullable<PodSpec["volumes"]>[number], "name">>;
  /** Whether it listens on a channel. The key is then in a Secret with the helper's name. */
  listens?: boolean;
  /** The Pod settings of a cluster, which are known to be admitted in the namespace. */
  like?: ClusterSpec["pod"];
}

type Identity = Pick<Helper, "role" | "owner">;

/** This is less than a backup's default timeout, so that the backup can report why the Pod does not start. */
const startsWithin = 45_000;
/** A Pod that has waited this long is replaced, in case it has an old image or the wrong node. */
const replacedAfter = 300_000;

// A quota may demand both requests and limits.
const resources = { requests: { cpu: "10m", memory: "64Mi" }, limits: { cpu: "2", memory: "512Mi" } };

export const helperName = ({ role, owner: { metadata } }: Identity) =>
  `${metadata.name.replaceAll(".", "-").slice(0, 32)}-${role}-${metadata.uid?.slice(0, 8)}`;

function metadataOf({ role, owner, resource }: Helper, name: string) {
  const { namespace, uid = "" } = owner.metadata;
  const ownerReferences = resource && [
    { apiVersion: apiVersionOf(resource), kind: resource.kind, name: owner.metadata.name, uid },
  ];
  return { name, namespace, labels: { [helperLabel]: role, [ownerLabel]: uid }, ownerReferences };
}

export function helperPod(helper: Helper, name: string, assignedIDs?: AssignedIDs): Pod {
  const { image, pullSecrets, args, listens, like = {} } = helper;
  const { annotations } = like;
  const volumes = Object.entries(helper.volumes);
  const key = { name: "CHANNEL_KEY", valueFrom: { secretKeyRef: { name: helperName(helper), key: "key" } } };
  return {
    metadata: {
      ...metadataOf(helper, name),
      annotations: listens ? bypassMesh(channelPort, annotations) : annotations,
    },
    spec: helperPodSpec(
      { spec: { pod: like }, images: { pullSecrets } },
      {
        // Its fsGroup makes a PVC writable.
        securityContext: restrictedPod(assignedIDs),
        volumes: volumes.map(([, source], index) => ({ name: `volume-${index}`, ...source })),
        containers: [
          {
            name: helperContainer,
            image,
            command: [operatorProgram, ...args],
            env: listens ? [key] : [],
            resources,
            securityContext: {
              allowPrivilegeEscalation: false,
              capabilities: { drop: ["ALL"] },
              readOnlyRootFilesystem: true,
            },
            terminationMessagePolicy: "FallbackToLogsOnError",
            volumeMounts: volumes.map(([mountPath], index) => ({ name: `volume-${index}`, mountPath })),
          },
        ],
      },
    ),
  };
}

const helperPods = (client: KubeClient, { role, owner: { metadata } }: Identity) =>
  client.list(pods, {
    namespace: metadata.namespace,
    labelSelector: `${helperLabel}=${role},${ownerLabel}=${metadata.uid}`,
  });

/** Two callers choose the same name, so they create one Pod. A Pod on a silent node keeps its name for long. */
async function create(client: KubeClient, helper: Helper, existing: Pod[]) {
  const unlessExists = (error: unknown) => (isAlreadyExists(error) ? undefined : Promise.reject(error));
  const stem = helperName(helper);
  let number = 0;
  while (existing.some(({ metadata }) => metadata.name === `${stem}-${number}`)) number++;
  const secret = { metadata: metadataOf(helper, stem), stringData: { key: randomBytes(32).toString("hex") } };
  if (helper.listens) await client.create(secrets, secret).catch(unlessExists);
  const pod = helperPod(helper, `${stem}-${number}`, await helper.assignedIDs?.(helper.owner.metadata.namespace ?? ""));
  const variants = resourceVariants(pod, helperContainer, helper.like?.resources);
  await createFirstAdmitted(client, pods, variants).catch(unlessExists);
  return pod;
}

/** Resolves to the helper's Pod once it runs. It creates the Pod unless there is one already. */
export async function runningHelper(client: KubeClient, helper: Helper, signal: AbortSignal) {
  const [container, until] = [helperContainer, addressOnceRunning(helperContainer)];
  const isLive = ({ metadata }: Pod) => !metadata.deletionTimestamp;
  let all = await helperPods(client, helper);
  const earlier = all.find(isLive);
  if (earlier) {
    const host = until(earlier);
    if (host) return { name: earlier.metadata.name, host };
    const age = Date.now() - Date.parse(earlier.metadata.creationTimestamp ?? "");
    if (hasExited(earlier, container) || age > replacedAfter) {
      await client.delete(pods, earlier);
      all = await helperPods(client, helper);
    }
  }
  const { metadata } = all.find(isLive) ?? (await create(client, helper, all));
  const host = await waitForPod(client, metadata, { container, until, timeout: startsWithin, signal });
  return { name: metadata.name, host };
}

export async function deleteHelper(client: KubeClient, helper: Identity & Pick<Helper, "listens">): Promise<void> {
  for (const pod of await helperPods(client, helper)) await client.delete(pods, pod);
  const ref = { namespace: helper.owner.metadata.namespace, name: helperName(helper) };
  const key = helper.listens ? await client.get(secrets, ref) : undefined;
  if (key) await client.delete(secrets, key);
}
