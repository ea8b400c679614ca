/** Mounts the TLS Secrets under the CoreOS operator's paths and file names, whichever shape they have. */
import { classicKeys } from "../../secrets/certificates.ts";
import { issuesForClients, type Tls } from "./secrets.ts";

const places = {
  peer: { volume: "member-peer-tls", folder: "/etc/etcdtls/member/peer-tls", files: classicKeys("peer") },
  server: { volume: "member-server-tls", folder: "/etc/etcdtls/member/server-tls", files: classicKeys("server") },
  operator: { volume: "etcd-client-tls", folder: "/etc/etcdtls/operator/etcd-tls", files: classicKeys("etcd-client") },
};

type Use = keyof typeof places;

export const pathOf = (use: Use, part: "cert" | "key" | "ca") => `${places[use].folder}/${places[use].files[part]}`;

export const authorityFile = (use: Use) => pathOf(use, "ca");

export const mountOf = (use: Use) => ({ name: places[use].volume, mountPath: places[use].folder, readOnly: true });

/**
 * The operator's certificate can log in as root, so under `TLS.auto` a member's etcdctl gets the server certificate,
 * which names no user. A server certificate that the user provides may not be valid for a client, so then the
 * operator's is mounted if it is `needed`.
 */
export function certificateVolumes(tls: Tls, needed = true) {
  const mounted = { ...tls, operator: issuesForClients(tls) ? tls.server : needed ? tls.operator : undefined };
  return (["peer", "server", "operator"] as const).flatMap((use) => {
    const certified = mounted[use];
    if (!certified) return [];
    const { volume: name, files } = places[use];
    const items = (["cert", "key", "ca"] as const).map((part) => ({ key: certified.keys[part], path: files[part] }));
    const volume = { name, secret: { secretName: certified.secret, items } };
    return [{ volume, mount: mountOf(use) }];
  });
}

export const etcdctlCertificateFlags = [
  `--cacert=${pathOf("operator", "ca")}`,
  `--cert=${pathOf("operator", "cert")}`,
  `--key=${pathOf("operator", "key")}`,
];
