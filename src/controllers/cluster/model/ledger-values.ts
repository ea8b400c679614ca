/** What the auth ledger says about the users of `spec.auth`, and about authentication itself. */
import { createHmac } from "node:crypto";
import type { Observation } from "./observation.ts";

/** A restore brings back earlier users and passwords under a new cluster ID, so each value is valid for one ID only. */
export const ledgerValues = ({ cluster, record: { clusterID } }: Observation) => ({
  on: `on/${clusterID}`,
  off: `off/${clusterID}`,
  gone: `gone/${clusterID}`,
  password: (user: string, password: string) =>
    createHmac("sha256", `${cluster.metadata.uid}/${clusterID}/${user}`).update(password).digest("base64"),
});
