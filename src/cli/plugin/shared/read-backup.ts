/**
 * Reads a backup in a temporary Pod that mounts the store's Secrets. The user's machine then needs neither a route to
 * the store nor its credentials, and the user needs the right to run Pods, which gives access to the data anyway.
 */
import type { SnapshotSource } from "../../../api/storage.ts";
import { volumeServers } from "../../../resources/helper-pods/volume-server.ts";
import { locationOf, secretsOf } from "../../../resources/storage/destination.ts";
import { resolveSource } from "../../../resources/storage/locate.ts";
import { type Emit, type PodRequest, type Query, versionNeededFor } from "../../backup-reader/query.ts";
import type { Cluster } from "./clusters.ts";
import { helperSettings, interruption } from "./helper-pods.ts";
import { askPod, collectAnswers } from "./reader-pod.ts";
import type { Session } from "./session.ts";

export interface Reader {
  source: SnapshotSource;
  image?: string;
  /** The cluster that the data is for, if it exists. */
  cluster?: Cluster;
}

export async function askBackup(session: Session, reader: Reader, query: Query, emit: Emit): Promise<void> {
  const { client, namespace } = session;
  const { source, image, cluster } = reader;
  const search = { cluster: cluster?.name, clusterID: cluster?.status.clusterID };
  const { destination, encryption, wanted } = await resolveSource(
    { client, kubernetesID: "" },
    namespace,
    source,
    search,
  );
  const location = { ...locationOf(destination, destination.key), encryption, skipHashCheck: source.skipHashCheck };
  const helpers = await helperSettings(session, image);
  const { credentials, ca } = secretsOf(destination);
  if (!credentials && destination.type !== "Volume") {
    throw new Error(
      "the operator's own cloud identity is not lent to this command; pass the store's flags, and --secret with a Secret that can read it",
    );
  }

  using signal = interruption();
  const claim = { namespace, name: destination.bucket };
  const volume = destination.type === "Volume" ? await volumeServers(helpers)(client, claim, signal) : undefined;
  const secrets = [credentials, ca, encryption?.secret, volume?.secret].filter((name) => name !== undefined);
  const request: PodRequest = { location, wanted, volume, query };
  const version = versionNeededFor(query);
  await askPod(session, { helpers, cluster, secrets, command: "read-backup", request, version, signal }, emit);
}

export const wholeAnswer = (session: Session, reader: Reader, query: Query) =>
  collectAnswers((emit) => askBackup(session, reader, query, emit));
