// A model of the scheduler, the kubelets and the endpoint controller. Each call moves one Pod by one step.
import assert from "node:assert/strict";
import { annotationKeys, servingCondition, seedGroupLabel } from "../../src/resources/cluster/annotations.ts";
import { catchUpStep } from "../../src/resources/cluster/pod-status.ts";
import { checkTokenKinds } from "./etcd-auth.ts";
import { fencesOf } from "./etcd-keys.ts";
import { checkPeers, loadTls, readFile } from "./tls.ts";

export const missingVersion = "99";
export const fatalVariable = { name: "ETCD_AUTH_TOKEN", value: "from-a-secret" };
export const missingClass = "missing";
export const staticClass = "hand-made";
export const nowhere = { disk: "none" };

const truth = (type, status) => ({ type, status: status ? "True" : "False" });
const etcdOf = (pod) => pod.spec.containers.find(({ name }) => name === "etcd");
const mayRestart = (pod, permit = "defragment") => Boolean(pod.metadata.annotations[annotationKeys[permit]]);
export const claimOf = (pod) => pod.spec.volumes?.[0].persistentVolumeClaim?.claimName;

function provisioned(claim) {
  if (claim.spec.storageClassName === staticClass) return claim;
  const annotations = { ...claim.metadata.annotations, "volume.kubernetes.io/storage-provisioner": "model" };
  return { ...claim, metadata: { ...claim.metadata, annotations } };
}

function flagsOf(pod, command) {
  const { annotations } = pod.metadata;
  const expand = (value) =>
    value
      .replace("$(INITIAL_CLUSTER)", annotations[annotationKeys.initialCluster])
      .replace("$(INITIAL_CLUSTER_STATE)", annotations[annotationKeys.initialState]);
  return Object.fromEntries(
    command.flatMap((word) => (/^--.*=/.test(word) ? [expand(word).slice(2).split(/=(.*)/)] : [])),
  );
}

/** Counts up through 10.245.0.0/16. */
export function addresses() {
  let count = 0;
  return () => `10.245.${(++count >> 8) & 255}.${count & 255}`;
}

export class Nodes {
  /** Each is `up`, `off` or `cutOff`. A node that is cut off keeps its containers running. */
  states = { n1: "up", n2: "up", n3: "up", n4: "up", n5: "up" };
  /** The state that the kubelets keep for each Pod, by Pod UID. */
  sandboxes = new Map();
  /** The disks, by the UID of the PVC, or of the Pod if it has no PVC. */
  disks = new Map();
  #simulation;
  #newAddress;

  constructor(simulation, newAddress = addresses()) {
    this.#simulation = simulation;
    this.#newAddress = newAddress;
  }

  diskOf(pod) {
    const { api } = this.#simulation;
    const uid = (claimOf(pod) ? api.get("persistentvolumeclaims", claimOf(pod)) : pod)?.metadata.uid;
    if (uid && !this.disks.has(uid)) this.disks.set(uid, {});
    return this.disks.get(uid);
  }

  stop(sandbox, exitCode, message = "") {
    this.#simulation.etcd.processes.delete(sandbox.process);
    const time = new Date(this.#simulation.now).toISOString();
    Object.assign(sandbox, {
      process: undefined,
      signalled: false,
      lastExit: { exitCode, message, startedAt: time, finishedAt: time },
    });
  }

  /** `corrupt` is damage to the database file. With `damagedWal`, that file can still be read. */
  corrupt(sandbox, damage = "corrupt") {
    sandbox.process.disk[damage] = true;
    this.stop(sandbox, 2);
  }

  #schedule(pod) {
    const { api } = this.#simulation;
    const claim = claimOf(pod) && api.get("persistentvolumeclaims", claimOf(pod));
    const group = pod.metadata.labels?.[seedGroupLabel];
    const rivals = api.list("pods", group ? `${seedGroupLabel}=${group}` : "app=etcd");
    const load = (node) => rivals.filter(({ spec }) => spec.nodeName === node).length;
    const exclusive = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const [{ matchFields = [] } = {}] =
      pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms ?? [];
    const [node] = Object.keys(this.states)
      .filter((name) => !matchFields.some(({ values }) => values.includes(name)))
      .filter(
        (name) => this.states[name] === "up" && (claim?.status?.node ?? name) === name && !(exclusive && load(name)),
      )
      .sort((a, b) => load(a) - load(b));
    const claims =
      pod.spec.volumes?.flatMap((volume) =>
        volume.persistentVolumeClaim ? [api.get("persistentvolumeclaims", volume.persistentVolumeClaim.claimName)] : [],
      ) ?? [];
    const unclaimed = claims.some(
      (each) => !each || each.metadata.deletionTimestamp || each.spec.storageClassName === missingClass,
    );
    if (!node || pod.spec.nodeSelector || unclaimed) {
      const message =
        pod.spec.nodeSelector || unclaimed ? "no node fits" : "5 node(s) didn't match pod anti-affinity rules";
      return this.#report(pod, { phase: "Pending", conditions: [{ ...truth("PodScheduled", false), message }] });
    }
    for (const each of claims)
      api.put("persistentvolumeclaims", { ...provisioned(each), status: { phase: "Bound", node } });
    return api.put("pods", { ...pod, spec: { ...pod.spec, nodeName: node }, status: { phase: "Pending" } });
  }

  #report(pod, status) {
    if (JSON.stringify(status) !== JSON.stringify(pod.status)) this.#simulation.api.put("pods", { ...pod, status });
  }

  /** Gives the init container that has not succeeded yet, if any. */
  #initialize(pod, sandbox) {
    const restore = pod.spec.initContainers.find(({ name }) => name === "restore");
    const { annotations } = pod.metadata;
    if (!restore) return annotations[annotationKeys.gate] ? undefined : "check-dns";
    if (annotations["etcd.database.coreos.com/restored"] === "true" || sandbox.restored) return undefined;
    if (!sandbox.snapshot) return "receive";
    const catchesUp = pod.spec.initContainers.some(({ name }) => name === catchUpStep);
    if (catchesUp && !sandbox.caughtUp) return catchUpStep;
    const flags = flagsOf(pod, restore.command);
    const disk = this.diskOf(pod);
    if (!disk.data) this.#simulation.etcd.restore(disk, flags, sandbox.caughtUp ?? sandbox.snapshot);
    const terminated = {
      exitCode: 0,
      finishedAt: new Date(this.#simulation.now).toISOString(),
      message: disk.data.checksum,
    };
    sandbox.restored = ["receive", "install", ...(catchesUp ? [catchUpStep] : [])].map((name) => ({
      name,
      state: { terminated },
    }));
    return undefined;
  }

  #start(pod, sandbox) {
    const { api, etcd } = this.#simulation;
    const { image, command, env } = etcdOf(pod);
    const { name, uid } = pod.metadata;
    const disk = this.diskOf(pod);
    sandbox.starts++;
    sandbox.startedAt = new Date(this.#simulation.now).toISOString();
    const fatal = env.some(({ value }) => value === fatalVariable.value);
    const problem = fatal
      ? `invalid value "${fatalVariable.value}" for ${fatalVariable.name}`
      : etcd.open(disk, flagsOf(pod, command), image.split(":v")[1]);
    if (problem) return this.stop(sandbox, 1, problem);
    const stopping = () => {
      const current = api.get("pods", name);
      return (
        sandbox.signalled ||
        current?.metadata.uid !== uid ||
        Boolean(current.metadata.deletionTimestamp) ||
        etcdOf(current).image !== image
      );
    };
    const reachable = () => this.states[sandbox.node] === "up";
    sandbox.process = { name, ip: sandbox.ip, disk, image, version: image.split(":v")[1], reachable, stopping };
    sandbox.process.tls = loadTls(pod, sandbox.secrets, flagsOf(pod, command));
    const [, keyFile] = env.flatMap(({ value }) => /^jwt,priv-key=([^,]+)/.exec(value) ?? []);
    sandbox.process.tokenKey = keyFile && readFile(pod, sandbox.secrets, keyFile);
    if (env.some((variable) => variable.name.includes("BOOTSTRAP_DEFRAG")) && mayRestart(pod)) {
      assert.notEqual(disk.freeSpace, 0, "no harm: a member defragments as it starts on a full volume");
      disk.data.fragmentation = 0;
    }
    sandbox.process.usesClaim = Boolean(claimOf(pod));
    checkTokenKinds(sandbox.process, etcd.connected(disk.data.cluster));
    checkPeers(this.#simulation, sandbox.process);
    return etcd.processes.add(sandbox.process);
  }

  /** Says whether every Secret is mounted. The files of a Secret that is deleted stay. */
  #mount({ spec }, sandbox) {
    const names = spec.volumes?.flatMap(({ secret }) => (secret && !secret.optional ? secret.secretName : [])) ?? [];
    sandbox.secrets ??= {};
    for (const name of names)
      sandbox.secrets[name] = this.#simulation.api.get("secrets", name)?.data ?? sandbox.secrets[name];
    return names.every((name) => sandbox.secrets[name]);
  }

  /** An etcd that was signalled keeps answering until the kubelet's next step, as a real one does for some seconds. */
  #runEphemeral(pod, sandbox, name) {
    if (name.startsWith("free-space"))
      return { terminated: { message: `${this.diskOf(pod)?.freeSpace ?? 2 ** 40} 1` } };
    const permit = { restart: "defragment", disconnect: "disconnect" }[name.split("-")[0]];
    if (!permit) return { running: {} };
    sandbox.exitCodes ??= {};
    if (!(name in sandbox.exitCodes)) {
      sandbox.signalled = Boolean(sandbox.process) && mayRestart(pod, permit);
      sandbox.exitCodes[name] = sandbox.signalled ? 0 : 1;
    }
    return { terminated: { exitCode: sandbox.exitCodes[name] } };
  }

  #run(pod, sandbox) {
    if (!this.#mount(pod, sandbox)) return;
    const { etcd } = this.#simulation;
    const { image } = etcdOf(pod);
    const waitsAt = sandbox.starts === 0 && this.#initialize(pod, sandbox);
    const pullable = !image.endsWith(missingVersion);
    const { data } = sandbox.process?.disk ?? {};
    if (sandbox.process && (sandbox.process.image !== image || sandbox.signalled)) this.stop(sandbox, 0);
    else if (data && !data.cluster.members.includes(data.member)) this.stop(sandbox, 1, "permanently removed");
    else if (!sandbox.process && !waitsAt && pullable) this.#start(pod, sandbox);

    const ready = Boolean(
      sandbox.process && etcd.isQuorate(sandbox.process) && fencesOf(sandbox.process.disk.data.cluster).length === 0,
    );
    const gate = pod.status.conditions?.filter(({ type }) => type === servingCondition) ?? [];
    const checksImage = !pullable && pod.spec.initContainers[0].name === "check-image";
    const unpulled = { waiting: { reason: "ImagePullBackOff" } };
    const idle = pullable ? { waiting: { reason: sandbox.lastExit?.exitCode ? "CrashLoopBackOff" : "" } } : unpulled;
    const state = sandbox.process ? { running: { startedAt: sandbox.startedAt } } : waitsAt ? {} : idle;
    const init = checksImage
      ? { name: "check-image", state: unpulled }
      : { name: waitsAt, state: { running: { startedAt: pod.metadata.creationTimestamp } } };
    this.#report(pod, {
      phase: waitsAt ? "Pending" : "Running",
      podIP: sandbox.ip,
      conditions: [...gate, truth("Ready", ready && gate[0]?.status === "True")],
      initContainerStatuses: waitsAt ? [init] : (sandbox.restored ?? []),
      ephemeralContainerStatuses: pod.spec.ephemeralContainers?.map(({ name }) => ({
        name,
        state: this.#runEphemeral(pod, sandbox, name),
      })),
      containerStatuses: [
        {
          name: "etcd",
          ready,
          state,
          containerID: `c${sandbox.starts}`,
          restartCount: sandbox.starts - 1,
          lastState: { terminated: sandbox.lastExit },
        },
      ],
    });
  }

  /** A finalizer keeps the object of a Pod that has stopped. */
  #finish(pod) {
    const sandbox = this.sandboxes.get(pod.metadata.uid);
    if (sandbox?.process) this.stop(sandbox, 0);
    if (!claimOf(pod)) this.disks.delete(pod.metadata.uid);
    const state = sandbox?.starts ? { terminated: { exitCode: 0 } } : { waiting: {} };
    return this.#report(pod, { phase: "Failed", containerStatuses: [{ name: "etcd", state }] });
  }

  /** A helper always has a sidecar here, which keeps its Pod running after its own container has ended. */
  #runHelper(pod) {
    const [{ name, image }] = pod.spec.containers;
    const { api } = this.#simulation;
    // A kubelet acts on the deletions that it has seen before it starts anything new.
    for (const other of api.list("pods")) {
      if (other.spec.nodeName === pod.spec.nodeName && other.metadata.deletionTimestamp) this.advance(other);
    }
    const ran = ["witness", "node-check", "image-check"].includes(name)
      ? { terminated: { exitCode: 0 } }
      : { running: {} };
    const state = image.endsWith(missingVersion) ? { waiting: { reason: "ImagePullBackOff" } } : ran;
    return this.#report(pod, {
      phase: "Running",
      podIP: pod.status?.podIP ?? this.#newAddress(),
      conditions: [truth("Ready", name === "gateway")],
      containerStatuses: [{ name, state }],
    });
  }

  /** A kubelet kills what the API server no longer lists before it starts anything new. */
  #reap(node) {
    for (const [uid, sandbox] of this.sandboxes) {
      if (sandbox.node !== node || this.#simulation.api.get("pods", sandbox.name)?.metadata.uid === uid) continue;
      this.stop(sandbox, 137);
      this.sandboxes.delete(uid);
      this.disks.delete(uid);
    }
  }

  advance(pod) {
    const { api, reportedStopped } = this.#simulation;
    const { name, uid, deletionTimestamp } = pod.metadata;
    const node = pod.spec.nodeName;
    if (!node) return this.#schedule(pod);
    if (this.states[node] !== "up") {
      const conditions = pod.status?.conditions?.map((each) => (each.type === "Ready" ? truth("Ready", false) : each));
      return this.#report(pod, { ...pod.status, conditions });
    }
    if (deletionTimestamp && pod.metadata.finalizers) return this.#finish(pod);
    if (deletionTimestamp) {
      if (this.sandboxes.get(uid)?.starts) reportedStopped.add(name);
      api.remove("pods", name);
    }
    this.#reap(node);
    if (deletionTimestamp) return undefined;
    if (!etcdOf(pod)) return this.#runHelper(pod);
    reportedStopped.delete(name);
    if (!this.sandboxes.has(uid)) this.sandboxes.set(uid, { name, node, ip: this.#newAddress(), starts: 0 });
    return this.#run(pod, this.sandboxes.get(uid));
  }

  /** What the control plane does by itself. */
  tidy() {
    const { api } = this.#simulation;
    for (const [node, state] of Object.entries(this.states)) if (state === "up") this.#reap(node);
    for (const { metadata } of api.list("persistentvolumeclaims")) {
      const [owner] = metadata.ownerReferences ?? [];
      if (owner?.kind === "PersistentVolumeClaim" && !api.get("persistentvolumeclaims", owner.name))
        api.delete("persistentvolumeclaims", metadata.name);
      if (!metadata.deletionTimestamp || api.get("pods", metadata.name)?.spec.nodeName) continue;
      api.remove("persistentvolumeclaims", metadata.name);
      this.disks.delete(metadata.uid);
    }
    for (const { metadata, spec } of api.list("services")) {
      const endpoints = api
        .list("pods", "app=etcd")
        .filter((pod) => pod.status?.podIP && (spec.publishNotReadyAddresses || isReady(pod)))
        .map((pod) => ({ targetRef: { uid: pod.metadata.uid } }));
      if (JSON.stringify(endpoints) === JSON.stringify(api.get("endpointslices", metadata.name)?.endpoints)) continue;
      const labels = { ...metadata.labels, "kubernetes.io/service-name": metadata.name };
      api.put("endpointslices", { metadata: { name: metadata.name, labels }, endpoints });
    }
  }
}

export const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status?.conditions?.some(({ type, status: is }) => type === "Ready" && is === "True");
