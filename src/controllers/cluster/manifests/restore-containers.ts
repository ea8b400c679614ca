/** The shared parts of the init containers that receive a snapshot and restore it, for seeds and rehearsals. */
import { supports } from "../../../etcd/versions.ts";
import { ports } from "../../../resources/cluster/addresses.ts";
import { operatorProgram } from "../../../resources/helper-pods/build.ts";

export const snapshotMount = { name: "snapshot", mountPath: "/var/snapshot" };
export const snapshotFile = `${snapshotMount.mountPath}/snapshot.db`;

/** A restore looks up the peer URL in DNS, and a miss would be cached. A seed's real URL is set once it runs. */
export const loopbackPeerURL = `http://127.0.0.1:${ports.peer}`;

export const channelKey = (secret: string) => ({
  name: "CHANNEL_KEY",
  valueFrom: { secretKeyRef: { name: secret, key: "key", optional: true } },
});

export const receiveCommand = (version: string) => [operatorProgram, "receive-snapshot", snapshotFile, version];

export const restoreCommand = (
  version: string,
  member: string,
  directory: string,
  peerURLs = { [member]: loopbackPeerURL },
) => [
  `/usr/local/bin/${supports(version, "etcdutl") ? "etcdutl" : "etcdctl"}`,
  "snapshot",
  "restore",
  snapshotFile,
  `--data-dir=${directory}`,
  `--name=${member}`,
  `--initial-cluster=${Object.entries(peerURLs)
    .map(([name, url]) => `${name}=${url}`)
    .join(",")}`,
  `--initial-advertise-peer-urls=${peerURLs[member]}`,
];
