/**
 * Reads a backup in a temporary Pod that mounts the store's Secrets. The user's machine then needs neither a route to
 * the store nor its credentials, and the user needs the right to run Pods, which gives access to the data anyway.
 */
import type { Readable } from "node:stream";
import type { SnapshotSource } from "../../../api/storage.ts";
import { deleteHelper, type Helper, runningHelper } from "../../../resources/helper-pods/operator-command.ts";
import { volumeServers } from "../../../resources/helper-pods/volume-server.ts";
import { locationOf, secretsOf } from "../../../resources/storage/destination.ts";
import { resolveSource } from "../../../resources/storage/locate.ts";
import {
  type Answer,
  type Emit,
  type PodLine,
  podPaths,
  type PodRequest,
  type Query,
  versionNeededFor,
} from "../../backup-reader/query.ts";
import { note } from "../../output.ts";
import type { Cluster } from "./clusters.ts";
import { execInHelper, helperSettings, interruption } from "./helper-pods.ts";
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
  const helper: Helper = {
    ...helpers,
    role: "backup-reader",
    owner: { metadata: { name: "etcd", namespace, uid: crypto.randomUUID() } },
    args: ["wait"],
    volumes: {
      [podPaths.scratch]: { emptyDir: {} },
      // A Pod that needs a missing Secret would wait for it, and not say why.
      ...Object.fromEntries(
        secrets.map((secretName) => [podPaths.secret(secretName), { secret: { secretName, optional: true } }]),
      ),
    },
    like: cluster?.spec?.pod,
  };
  try {
    const { name } = await runningHelper(client, helper, signal);
    const { input, output, failure } = execInHelper(session, name, ["read-backup"], signal);
    input.end(JSON.stringify({ location, wanted, volume, query } satisfies PodRequest));
    for await (const text of linesOf(output)) {
      const line = JSON.parse(text) as PodLine;
      if (line.kind !== "end") await emit(line);
      else if (line.error) throw new Error(line.error);
      else if ((line.version ?? 1) >= versionNeededFor(query)) return;
      else throw new Error(`${helpers.image} is too old to answer this in full; upgrade the operator`);
    }
    throw new Error(`the answer is incomplete: ${(await failure) ?? "the connection to the Pod was lost"}`);
  } finally {
    await deleteHelper(client, helper);
  }
}

/** For an answer that is short enough to keep. Notes and progress are printed as they arrive. */
export async function wholeAnswer(session: Session, reader: Reader, query: Query): Promise<Answer[]> {
  const answers: Answer[] = [];
  await askBackup(session, reader, query, async (answer) =>
    "text" in answer ? note(answer.text) : void answers.push(answer),
  );
  return answers;
}

/** Unlike readline, this keeps to the reader's pace, and drops a last line that was cut short. */
async function* linesOf(output: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of output.setEncoding("utf8") as AsyncIterable<string>) {
    const [first = "", ...others] = chunk.split("\n");
    const lines = [rest + first, ...others];
    rest = lines.pop() ?? "";
    yield* lines;
  }
}
