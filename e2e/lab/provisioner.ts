// A dynamic provisioner whose volumes are folders. It creates, expands and deletes them for PersistentVolumeClaims.
import fs from "node:fs";
import { follow, labApi, tolerate, type Json } from "./api.ts";
import { smallDisk } from "./disks.ts";
import { labNamed } from "./layout.ts";

const provisioner = "lab.invalid/folders";
const lab = labNamed();
const api = labApi(lab);

const classes = {
  standard: { expands: true, honoursFsGroup: true },
  // Its volumes stay in FileSystemResizePending, until a test does what the kubelet would at the next mount.
  offline: { expands: true, honoursFsGroup: true },
  "fixed-size": { expands: false, honoursFsGroup: true },
  "root-only": { expands: false, honoursFsGroup: false },
  small: { expands: false, honoursFsGroup: true },
};

async function createClasses(): Promise<void> {
  for (const [name, { expands }] of Object.entries(classes)) {
    const annotations = { "storageclass.kubernetes.io/is-default-class": String(name === "standard") };
    const storageClass = {
      metadata: { name, annotations },
      provisioner,
      volumeBindingMode: "WaitForFirstConsumer",
      allowVolumeExpansion: expands,
    };
    await api.request("POST", "/apis/storage.k8s.io/v1/storageclasses", storageClass).catch(tolerate(409));
  }
}

async function provision({ metadata, spec }: Json): Promise<void> {
  const node = metadata.annotations["volume.kubernetes.io/selected-node"];
  if (!node) return;
  const name = `pvc-${metadata.uid}`;
  const path = `${spec.storageClassName === "small" ? smallDisk(lab, node) : lab.file("volumes")}/${name}`;
  fs.mkdirSync(path, { recursive: true, mode: 0o755 });
  // The kubelet applies a Pod's fsGroup to a local volume. It leaves a hostPath owned by root, as it does an NFS
  // volume.
  const honoursFsGroup = classes[spec.storageClassName as keyof typeof classes].honoursFsGroup;
  const onNode = { key: "kubernetes.io/hostname", operator: "In", values: [node] };
  const volume = {
    metadata: { name, annotations: { "pv.kubernetes.io/provisioned-by": provisioner } },
    spec: {
      [honoursFsGroup ? "local" : "hostPath"]: { path },
      storageClassName: spec.storageClassName,
      accessModes: spec.accessModes,
      capacity: { storage: spec.resources.requests.storage },
      persistentVolumeReclaimPolicy: "Delete",
      claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
    },
  };
  await api.request("POST", "/api/v1/persistentvolumes", volume).catch(tolerate(409));
}

async function expand({ metadata, spec, status }: Json): Promise<void> {
  const capacity = { storage: spec.resources.requests.storage };
  if (status.phase !== "Bound" || status.capacity.storage === capacity.storage) return;
  const claim = `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${metadata.name}`;
  if (spec.storageClassName === "offline") {
    const pending = { type: "FileSystemResizePending", status: "True", lastTransitionTime: new Date().toISOString() };
    if (!status.conditions) await api.request("PATCH", `${claim}/status`, { status: { conditions: [pending] } });
    return;
  }
  await api.request("PATCH", `/api/v1/persistentvolumes/${spec.volumeName}`, { spec: { capacity } });
  await api.request("PATCH", `${claim}/status`, { status: { capacity } });
}

async function onClaim(claim: Json): Promise<void> {
  if (claim.metadata.annotations?.["volume.kubernetes.io/storage-provisioner"] !== provisioner) return;
  if (!claim.metadata.deletionTimestamp) await (claim.spec.volumeName ? expand(claim) : provision(claim));
}

async function onVolume({ metadata, spec, status }: Json): Promise<void> {
  if (metadata.annotations?.["pv.kubernetes.io/provisioned-by"] !== provisioner) return;
  if (status.phase !== "Released" || spec.persistentVolumeReclaimPolicy !== "Delete") return;
  fs.rmSync((spec.local ?? spec.hostPath).path, { recursive: true, force: true });
  await api.request("DELETE", `/api/v1/persistentvolumes/${metadata.name}`).catch(tolerate(404));
}

const followPresent = (plural: string, handle: (object: Json) => Promise<void>) =>
  follow(api, `/api/v1/${plural}`, (object, type) => type !== "DELETED" && handle(object));

await createClasses();
await Promise.all([followPresent("persistentvolumeclaims", onClaim), followPresent("persistentvolumes", onVolume)]);
