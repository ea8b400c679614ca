/** Runs a temporary Pod of the operator's image, puts one request to it, and passes on the answers. */
import type { Readable } from "node:stream";
import {
  deleteHelper,
  type Helper,
  type HelperSettings,
  runningHelper,
} from "../../../resources/helper-pods/operator-command.ts";
import { type Answer, type Emit, type PodLine, podPaths } from "../../backup-reader/query.ts";
import { note } from "../../output.ts";
import type { Cluster } from "./clusters.ts";
import { execInHelper } from "./helper-pods.ts";
import type { Session } from "./session.ts";

interface Question {
  helpers: HelperSettings;
  /** The Pod takes its settings, if it exists. */
  cluster?: Cluster;
  /** The Secrets to mount. */
  secrets?: string[];
  command: "read-backup" | "read-usage";
  request: unknown;
  /** The version of the queries that the image must know. */
  version?: number;
  signal: AbortSignal;
}

export async function askPod(session: Session, question: Question, emit: Emit): Promise<void> {
  const { client, namespace } = session;
  const { helpers, cluster, secrets = [], command, request, version = 1, signal } = question;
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
    const { input, output, failure } = execInHelper(session, name, [command], signal);
    input.end(JSON.stringify(request));
    for await (const text of linesOf(output)) {
      const line = JSON.parse(text) as PodLine;
      if (line.kind !== "end") await emit(line);
      else if (line.error) throw new Error(line.error);
      else if ((line.version ?? 1) >= version) return;
      else throw new Error(`${helpers.image} is too old to answer this in full; upgrade the operator`);
    }
    throw new Error(`the answer is incomplete: ${(await failure) ?? "the connection to the Pod was lost"}`);
  } finally {
    await deleteHelper(client, helper);
  }
}

/** For an answer that is short enough to keep. Notes and progress are printed as they arrive. */
export async function collectAnswers(ask: (emit: Emit) => Promise<void>): Promise<Answer[]> {
  const answers: Answer[] = [];
  await ask(async (answer) => ("text" in answer ? note(answer.text) : void answers.push(answer)));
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
