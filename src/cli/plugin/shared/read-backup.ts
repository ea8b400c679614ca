/**
 * Reads a backup in a temporary Pod that mounts the store's Secrets. The user's machine then needs neither a route to
 * the store nor its credentials, and the user needs the right to run Pods, which gives access to the data anyway.
 */
import type { Readable } from "node:stream";
import type { ClusterSpec } from "../../../api/cluster.ts";
import {
  deleteHelper,
  type Helper,
  type HelperSettings,
  runningHelper,
} from "../../../resources/helper-pods/operator-command.ts";
import { volumeServers } from "../../../resources/helper-pods/volume-server.ts";
import { destinationOf, secretsOf } from "../../../resources/storage/destination.ts";
import { type Emit, type PodLine, podPaths, type PodRequest } from "../../backup-reader/query.ts";
import { execInHelper, interruption } from "./helper-pods.ts";
import type { Session } from "./session.ts";

export interface Reader extends Pick<PodRequest, "location" | "wanted"> {
  helpers: HelperSettings;
  like?: ClusterSpec["pod"];
}

export async function askBackup(
  session: Session,
  reader: Reader,
  query: PodRequest["query"],
  emit: Emit,
): Promise<void> {
  const { client, namespace } = session;
  const { location, wanted, helpers, like } = reader;
  const destination = destinationOf(location.backupStorageType, location);
  const { credentials, ca } = secretsOf(destination);
  if (!credentials && destination.type !== "Volume") {
    throw new Error(
      "the operator's own cloud identity is not lent to this command; pass the store's flags, and --secret with a Secret that can read it",
    );
  }

  using signal = interruption();
  const claim = { namespace, name: destination.bucket };
  const volume = destination.type === "Volume" ? await volumeServers(helpers)(client, claim, signal) : undefined;
  const secrets = [credentials, ca, location.encryption?.secret, volume?.secret].filter((name) => name !== undefined);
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
    like,
  };
  try {
    const { name } = await runningHelper(client, helper, signal);
    const { input, output, failure } = execInHelper(session, name, ["read-backup"], signal);
    input.end(JSON.stringify({ location, wanted, volume, query } satisfies PodRequest));
    for await (const text of linesOf(output)) {
      const line = JSON.parse(text) as PodLine;
      if (line.kind !== "end") await emit(line);
      else if (line.error) throw new Error(line.error);
      else return;
    }
    throw new Error(`the answer is incomplete: ${(await failure) ?? "the connection to the Pod was lost"}`);
  } finally {
    await deleteHelper(client, helper);
  }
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
