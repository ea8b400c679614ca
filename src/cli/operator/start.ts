/** Builds the operator from its flags, starts the chosen controllers, and runs until it is stopped. */
import { setTimeout as sleep } from "node:timers/promises";
import { backupController, finishedPodController } from "../../controllers/backup/index.ts";
import { clusterController } from "../../controllers/cluster/index.ts";
import { rehearsalController } from "../../controllers/rehearsal/index.ts";
import { restoreController } from "../../controllers/restore/index.ts";
import { userController } from "../../controllers/user/index.ts";
import {
  ApiError,
  customResourceDefinitions,
  defaultNamespace,
  isForbidden,
  type KubeClient,
  loadKubeConfig,
  nodes,
  Operator,
  peeringFromFlags,
  pods,
} from "../../framework/index.ts";
import { livePoint } from "../../resources/cluster/endpoints.ts";
import { assignedIDReader } from "../../resources/helper-pods/assigned-ids.ts";
import { volumeServers } from "../../resources/helper-pods/volume-server.ts";
import { restores } from "../../resources/kinds.ts";
import { type OldOperatorCheck, oldOperatorCheck, recheckOldOperatorAfter } from "../../resources/old-operator.ts";
import { helperSettingsOf, operatorImageIn, type PodSettings } from "../../resources/pod-settings.ts";
import { type Scope, selection } from "../../resources/scope.ts";
import { kubernetesIDOf } from "../../resources/storage/access.ts";
import { MemoryBudget } from "../../snapshots/memory/budget.ts";
import { keepHeapSmall, saveMemoryWhileQuiet } from "../../snapshots/memory/heap.ts";
import { createLog } from "../runtime-flags.ts";
import { definitionProblem, installDefinitions, requireDefinitions } from "./crds.ts";
import { dryRun } from "./dry-run.ts";
import type { Flags } from "./flags.ts";
import { featuresDenied, isAllowed, mayDeleteFinishedPods, mayManageUsers, requirePermissions } from "./permissions.ts";

/** Waits for a CoreOS operator to stop first, because the new CRDs would discard the status that it writes. */
async function updateDefinitions(operator: Operator, scope: Scope, oldOperator: OldOperatorCheck) {
  const { client, log } = operator;
  if (!(await definitionProblem(operator))) return;
  if (!(await isAllowed(client, customResourceDefinitions, ["get", "create", "update"]))) return;
  const oldOperatorProblem = await oldOperator(scope.namespace);
  if (oldOperatorProblem) log.warn(`doing nothing yet: ${oldOperatorProblem}`);
  while (await oldOperator(scope.namespace)) await sleep(recheckOldOperatorAfter);
  for (const line of await installDefinitions(client)) log.info(line);
}

async function podSettings(client: KubeClient, scope: Scope, flags: Flags): Promise<PodSettings> {
  const makesPods = flags.controllers.includes("cluster") || flags.controllers.includes("backup");
  const name = process.env["MY_POD_NAME"];
  // A role for the restore controller alone need not allow reading Pods.
  const unlessOptional = (error: unknown) => (isForbidden(error) && !makesPods ? undefined : Promise.reject(error));
  const pod = name ? await client.get(pods, { namespace: scope.namespace, name }).catch(unlessOptional) : undefined;
  const account = pod?.spec?.serviceAccountName;
  return {
    // A Deployment that was written for the CoreOS operator passes no `--operator-image`.
    operatorImage: flags.operatorImage ?? operatorImageIn(pod) ?? pod?.spec?.containers[0]?.image,
    images: {
      registry: flags.imageRegistry,
      pullSecrets: flags.imagePullSecret,
      etcdVersion: flags.defaultEtcdVersion,
    },
    assignedIDs: assignedIDReader(client),
    tenantLimits: {
      images: flags.allowImages,
      serviceAccounts: flags.allowServiceAccounts,
      privileged: flags.allowPrivileged,
      operatorAccount: account ? { namespace: scope.namespace, name: account } : undefined,
    },
  };
}

/** Has the API server validate the selector at startup, because a watch would retry an invalid one for ever. */
async function requireSelector(client: KubeClient, scope: Scope) {
  await client.list(restores, selection(scope)).catch((error: unknown) => {
    if (scope.namespaces && isForbidden(error)) return;
    if (!(error instanceof ApiError && error.code === 400)) throw error;
    throw new Error(`--selector must be a label selector, such as shard=a or '!shard': ${error.message}`);
  });
}

export async function operate(flags: Flags): Promise<void> {
  keepHeapSmall();
  saveMemoryWhileQuiet();
  const { controllers, workers, namespaces, clusterWide, selector } = flags;
  if (namespaces && clusterWide)
    throw new Error("--namespaces cannot go with --cluster-wide, which means all of them; choose one");
  const kubeConfig = await loadKubeConfig({ path: flags.kubeconfig, context: flags.context });
  const scope = {
    namespace: flags.namespace ?? defaultNamespace(kubeConfig),
    namespaces,
    clusterWide,
    selector,
    controllers,
  };
  const operator = new Operator({
    name: "etcd-operator",
    kubeConfig,
    log: createLog(flags.logLevel),
    identity: process.env["MY_POD_NAME"],
    namespace: scope.namespace,
    requestTimeout: flags.requestTimeout,
    peering: peeringFromFlags(flags, { clusterWide, optIn: true }),
  });
  const { client } = operator;
  if (flags.dryRun) return dryRun(operator, scope, await podSettings(client, scope, flags));
  const oldOperator = oldOperatorCheck(client, scope.namespace);
  await requirePermissions(client, scope, controllers);
  for (const warning of await featuresDenied(client, scope, controllers)) operator.log.warn(warning);
  operator.onStartup(async () => {
    if (flags.createCrd) await updateDefinitions(operator, scope, oldOperator);
    await requireDefinitions(operator);
    if (selector) await requireSelector(client, scope);
    operator.log.info(scope, "starting");
  });

  const forPods = await podSettings(client, scope, flags);
  const helpers = helperSettingsOf(forPods);
  const kubernetesID = await kubernetesIDOf(kubeConfig);
  const storage = {
    identityGrants: flags.allowIdentity,
    allowedEndpoints: flags.allowStoreEndpoints,
    memory: new MemoryBudget(),
    kubernetesID,
    livePoint,
    volumeServer: helpers && volumeServers(helpers),
  };
  const settings = { scope, workers, oldOperator, storage, ...forPods };
  if (controllers.includes("cluster")) {
    clusterController(operator, {
      ...settings,
      allowForeignEndpoints: flags.allowForeignEndpoints,
      readsNodes: await isAllowed(client, nodes, ["get", "list", "watch"]),
      users: (await mayManageUsers(client, scope)) ? userController(operator, settings) : undefined,
    });
  }
  if (controllers.includes("backup")) {
    backupController(operator, { ...settings, allowForeignEndpoints: flags.allowForeignEndpoints });
    rehearsalController(operator, settings);
    if (await mayDeleteFinishedPods(client, scope)) finishedPodController(operator, scope);
  }
  if (controllers.includes("restore")) restoreController(operator, settings);
  // The CoreOS backup and restore operators opened no port, so they may share a Pod with the cluster operator.
  const address = flags.listenAddr ?? (controllers.includes("cluster") ? { port: 8080 } : undefined);
  if (address) operator.serve(address);
  await operator.run();
}
