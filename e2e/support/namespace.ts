// A namespace for a scenario, in which it installs the operator and creates clusters.
import { randomBytes } from "node:crypto";
import { chart } from "../../scripts/project.ts";
import type { Json } from "../lab/api.ts";
import { eventually } from "../lab/eventually.ts";
import { Cluster } from "./cluster.ts";
import { isReady, Objects } from "./objects.ts";
import { etcdVersion, helm, operatorImage, runId } from "./target.ts";

export const apiVersion = "etcd.database.coreos.com/v1beta2";
const release = "etcd-operator";

export class Namespace extends Objects {
  private hasRelease = false;

  /** A name that no earlier run has used. */
  static fresh(prefix: string): Namespace {
    return new Namespace(`${prefix}-${randomBytes(2).toString("hex")}`);
  }

  async create(ownLabels: Record<string, string> = {}): Promise<void> {
    const labels = { "etcd-operator-e2e": runId, ...ownLabels };
    await this.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: this.name, labels } });
    await eventually(async () => Boolean(await this.get("serviceaccounts", "default")), { interval: 50 });
  }

  async remove(): Promise<void> {
    // A Helm release may own cluster-scoped RBAC objects, which deleting the namespace would leave behind.
    if (this.hasRelease) await this.uninstallOperator();
    await this.delete("namespaces", this.name);
  }

  /** Installs or upgrades the chart, and waits for its Pods. The CRD hook is off unless `values` turn it on. */
  async installOperator(values: Record<string, unknown> = {}): Promise<void> {
    const colon = operatorImage.lastIndexOf(":");
    const image = { repository: operatorImage.slice(0, colon), tag: operatorImage.slice(colon + 1) };
    // An operator that requested more CPU than a member would starve the members on a busy machine.
    const resources = { requests: { cpu: "25m" } };
    const defaults = { etcdVersion: etcdVersion(), ...(values.defaults as object) };
    const input = JSON.stringify({ image, crds: { install: false }, resources, ...values, defaults });
    this.hasRelease = true;
    await helm(["upgrade", "--install", release, chart, `--namespace=${this.name}`, "--values=-"], {
      input,
      env: this.place.env,
    });
    if (values.dryRun) return;
    await eventually(async () => {
      const [{ metadata, spec, status }, pods] = await Promise.all([
        this.get("deployments", release),
        this.operatorPods(),
      ]);
      const current =
        status.observedGeneration === metadata.generation && (status.updatedReplicas ?? 0) === spec.replicas;
      if (current && pods.length === spec.replicas && pods.every(isReady)) return;
      throw new Error(`the operator is not ready. Its log:\n${await this.operatorLog()}`);
    });
  }

  async uninstallOperator(): Promise<void> {
    await helm(["uninstall", release, `--namespace=${this.name}`, "--ignore-not-found"], { env: this.place.env });
    this.hasRelease = false;
  }

  operatorPods(): Promise<Json[]> {
    return this.list("pods", "app.kubernetes.io/name=etcd-operator,app.kubernetes.io/component=operator");
  }

  /** The logs of all the operator's current Pods. */
  async operatorLog(): Promise<string> {
    const logs = (await this.operatorPods()).map(({ metadata }) => this.logs(metadata.name).catch(String));
    return (await Promise.all(logs)).join("");
  }

  cluster(name: string): Cluster {
    return new Cluster(this, name);
  }

  /** Three members of the newest etcd 3.5 unless `spec` says otherwise. Does not wait. */
  async applyCluster(name: string, spec: object = {}, metadata: object = {}): Promise<Cluster> {
    const fullSpec = { size: 3, version: etcdVersion(), ...spec };
    await this.apply({ apiVersion, kind: "EtcdCluster", metadata: { name, ...metadata }, spec: fullSpec });
    return this.cluster(name);
  }

  /** Applies a cluster and waits until it has settled. */
  async createCluster(name: string, spec: object = {}, metadata: object = {}): Promise<Cluster> {
    const cluster = await this.applyCluster(name, spec, metadata);
    await cluster.settled();
    return cluster;
  }
}

/** For `pod.persistentVolumeClaimSpec`. */
export function claimSpec(storage = "1Gi", storageClassName?: string) {
  return { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } }, storageClassName };
}
