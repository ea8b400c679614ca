/**
 * The init container that holds etcd back until its DNS name exists. A name that is looked up too early is cached as
 * missing, often for 30 s, so the lookup waits until the operator sets the `gate` annotation.
 */
import { defaultBusyboxImage, mirrored } from "../../../api/pod-policy.ts";
import { memberHost, type Named } from "../../../resources/cluster/addresses.ts";
import { annotationKeys } from "../../../resources/cluster/annotations.ts";
import type { ImageSettings } from "./images.ts";

/** Stops a copy of a Pod in another namespace, which would otherwise connect to the original's peers as one of them. */
export const namespaceGuard = {
  script: `[ "$POD_NAMESPACE" = "$HOME_NAMESPACE" ] || { echo "this is a copy of a member in $HOME_NAMESPACE"; exit 2; }`,
  env: ({ namespace }: Named) => [
    { name: "HOME_NAMESPACE", value: namespace },
    { name: "POD_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } },
  ],
};

// Newer busybox ignores search domains, so the script completes the name from resolv.conf itself.
const script = `
trap 'exit 143' TERM
${namespaceGuard.script}
until [ -s /etc/etcd-gate/gate ]; do sleep 0.05 || sleep 1; done
[ "$(cat /etc/etcd-gate/gate)" = lookup ] || exit 0
name=$MEMBER_HOST
for domain in $(sed -n 's/^search//p' /etc/resolv.conf); do
  case "$name $domain" in *.svc\\ svc.*) domain=\${domain%.}; name=$name.\${domain#svc.}. ;; esac
done
started=$(date +%s)
until nslookup "$name"; do
  if [ "$DNS_TIMEOUT" -gt 0 ] && [ $(( $(date +%s) - started )) -ge "$DNS_TIMEOUT" ]; then
    echo "$MEMBER_HOST did not resolve within $DNS_TIMEOUT s" | tee /dev/termination-log
    exit 1
  fi
  sleep 1
done
`;

export const fromAnnotation = (key: keyof typeof annotationKeys) => ({
  fieldRef: { fieldPath: `metadata.annotations['${annotationKeys[key]}']` },
});

export const gateVolume = { name: "etcd-gate", downwardAPI: { items: [{ path: "gate", ...fromAnnotation("gate") }] } };

export const busyboxImage = ({ spec, images }: ImageSettings) =>
  spec.pod?.busyboxImage || mirrored(defaultBusyboxImage, images);

export const checkDns = (cluster: Named & ImageSettings, member: string) => ({
  name: "check-dns",
  image: busyboxImage(cluster),
  command: ["/bin/sh", "-c", script],
  env: [
    { name: "MEMBER_HOST", value: memberHost(cluster, member) },
    { name: "DNS_TIMEOUT", value: String(cluster.spec.pod?.DNSTimeoutInSecond ?? 0) },
    ...namespaceGuard.env(cluster),
  ],
  volumeMounts: [{ name: gateVolume.name, mountPath: "/etc/etcd-gate", readOnly: true }],
});
