/**
 * Gives a returning member a hosts file that an ephemeral container can add its peers to. That container takes them out
 * again by itself, so the member depends on DNS alone once the cached answers have expired, whatever the operator does.
 */
import type { Pod } from "../../../framework/index.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { busyboxImage } from "./check-dns.ts";
import type { ImageSettings } from "./images.ts";
import { securityContextOfEtcd } from "./security.ts";

const folder = { name: "etcd-hosts", mountPath: "/var/etcd-hosts" };
const file = `${folder.mountPath}/hosts`;
const asHostsFile = { name: folder.name, subPath: "hosts", mountPath: "/etc/hosts", readOnly: true };

/** A little over the 30 s for which DNS answers are usually cached. */
export const cachedForSeconds = 40;

export const hasOwnHostsFile = (pod: Pod) => pod.spec?.volumes?.some(({ name }) => name === folder.name) ?? false;

/** `check-dns` makes the copy. It runs again whenever the Pod gets a new address. */
export function withOwnHostsFile(pod: Pod): Pod {
  const { containers = [], initContainers = [], volumes = [] } = pod.spec ?? {};
  const isTaken = etcdSpecOf(pod)?.volumeMounts?.some(({ mountPath }) => mountPath === asHostsFile.mountPath);
  if (isTaken || hasOwnHostsFile(pod)) return pod;
  const spec = {
    ...pod.spec,
    // The cluster autoscaler does not evict a Pod that has an emptyDir on disk.
    volumes: [...volumes, { name: folder.name, emptyDir: { medium: "Memory", sizeLimit: "1Mi" } }],
    initContainers: initContainers.map((container) => {
      const { name, env = [], volumeMounts = [] } = container;
      const copying = { env: [...env, { name: "HOSTS_COPY", value: file }], volumeMounts: [...volumeMounts, folder] };
      return name === "check-dns" ? { ...container, ...copying } : container;
    }),
    containers: containers.map((container) => {
      const { name, volumeMounts = [] } = container;
      return name === "etcd" ? { ...container, volumeMounts: [...volumeMounts, asHostsFile] } : container;
    }),
  };
  return { ...pod, spec };
}

const script = `
trap 'cat /etc/hosts > ${file}; exit 0' TERM
until [ -s ${file} ]; do sleep 0.05 || sleep 1; done
{ cat /etc/hosts; echo "$ENTRIES"; } > ${file}
sleep ${cachedForSeconds} &
wait
cat /etc/hosts > ${file}
`;

export const hostsContainer = (settings: ImageSettings, pod: Pod, name: string, entries: string[]) => ({
  name,
  image: busyboxImage(settings),
  command: ["/bin/sh", "-c", script],
  env: [{ name: "ENTRIES", value: entries.join("\n") }],
  securityContext: securityContextOfEtcd(pod),
  volumeMounts: [folder],
});
