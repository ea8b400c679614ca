/** What the auth ledger records about each user, each role, and whether authentication is on. */
import { createHmac } from "node:crypto";
import { file, type Ledger } from "../../../../resources/cluster/auth-ledger.ts";
import type { ClusterState } from "../../model/state.ts";

export const ledgerFiles = (ledger: Ledger) => ({ [file]: JSON.stringify(ledger) });

/** Stored before etcd is changed, so that whatever an interrupted step has created is known to be the operator's. */
export const claimed = "claimed";

/** A restore brings back earlier users and passwords under a new cluster ID, so each value is valid for one ID only. */
export const ledgerValues = ({ cluster, record: { clusterID } }: ClusterState) => ({
  on: `on/${clusterID}`,
  off: `off/${clusterID}`,
  gone: `gone/${clusterID}`,
  password: (user: string, password: string) =>
    createHmac("sha256", `${cluster.metadata.uid}/${clusterID}/${user}`).update(password).digest("base64"),
});

export const isGone = (ledgerValue: string | undefined) => ledgerValue?.startsWith("gone/") ?? false;
