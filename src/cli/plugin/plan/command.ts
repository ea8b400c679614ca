/** `kubectl etcd plan`: says what applying a manifest would do to a running cluster. It changes nothing. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Command } from "commander";
import { clusters, users } from "../../../resources/kinds.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import { plain, print } from "../../output.ts";
import { openSession, type Session } from "../shared/session.ts";
import { type Plan, planForCluster, planForUser } from "./plans.ts";

/** kubectl reads the file and merges it, so the result is exactly what `kubectl apply` would store. */
async function dryRunApply({ kubectlFlags }: Session, flags: Flags & { namespace?: string }): Promise<KubeObject[]> {
  // Without -n, the namespace in the file counts.
  const where = kubectlFlags.filter((flag) => flags.namespace ?? !flag.startsWith("--namespace="));
  const how = ["--dry-run=server", "--output=json", ...(flags.serverSide ? ["--server-side"] : [])];
  const running = promisify(execFile)("kubectl", [...where, "apply", `--filename=${flags.filename}`, ...how], {
    maxBuffer: 2 ** 26,
  });
  if (flags.filename === "-" && running.child.stdin) process.stdin.pipe(running.child.stdin);
  const { stdout } = await running.catch(({ stderr, message }: Error & { stderr?: string }) => {
    throw new Error(`kubectl apply would fail: ${stderr?.trim() || message}`);
  });
  const applied = JSON.parse(stdout) as KubeObject & { items?: KubeObject[] };
  return applied.items ?? [applied];
}

function linesOf({ cluster, user, changed, refusal, inPlace, restarts, replacements, notes }: Plan) {
  const effects = Object.entries({
    Refused: refusal ? [refusal] : [],
    "In place": inPlace,
    Restart: restarts,
    Replace: replacements,
    Note: notes,
  });
  const lines = effects.flatMap(([label, texts]) => texts.map((text) => `  ${label}: ${text}`));
  if (!refusal && restarts.length + replacements.length === 0) lines.push("  No member restarts.");
  const subject = user ? `EtcdUser ${user}` : cluster;
  return [
    `${subject}: ${changed.length > 0 ? `changes ${changed.join(", ")}` : "no field of the spec changes"}`,
    ...lines,
  ].map(plain);
}

interface Flags {
  filename: string;
  serverSide?: boolean;
}

async function plan(_: Flags, command: Command) {
  const flags = command.optsWithGlobals<Flags>();
  const session = await openSession(command);
  const edited = await dryRunApply(session, flags);
  const [editedClusters = [], editedUsers = []] = [clusters, users].map((resource) =>
    edited.filter(({ kind }) => kind === resource.kind),
  );
  const plans = await Promise.all([
    ...editedClusters.map((object) => planForCluster(session, object)),
    ...editedUsers.map((object) => planForUser(session, object, editedClusters)),
  ]);
  if (plans.length === 0) throw new Error(`${flags.filename} holds no EtcdCluster or EtcdUser`);
  await print(session, plans, plans.flatMap(linesOf));
  if (plans.some(({ refusal }) => refusal)) process.exitCode = 1;
}

export const planCommand = () =>
  new Command("plan")
    .description("say what applying a manifest would do to a cluster's members and clients")
    .requiredOption("-f, --filename <file>", "the manifest, or - for standard input")
    .option("--server-side", "merge it as kubectl apply --server-side would")
    .action(plan);
