/** `kubectl etcd plan`: says what applying a manifest would do to a running cluster. It changes nothing. */
import { execFile } from "node:child_process";
import { isDeepStrictEqual, promisify } from "node:util";
import { Command } from "commander";
import { wantsAuth } from "../../api/auth-policy.ts";
import { forecast } from "../../controllers/cluster/index.ts";
import { isRunning } from "../../resources/cluster/pod-status.ts";
import { clusters, type EtcdCluster } from "../../resources/kinds.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import { plain, print } from "../output.ts";
import { type Cluster, memberPods, readCluster } from "./shared/clusters.ts";
import { readMemberMetrics } from "./shared/member-metrics.ts";
import { openSession, type Session } from "./shared/session.ts";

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

async function largestDatabase(session: Session, cluster: Cluster): Promise<number | undefined> {
  const { spec } = cluster;
  if (!spec) return undefined;
  const running = (await memberPods(session, cluster)).filter(isRunning);
  const results = await Promise.allSettled(running.map((pod) => readMemberMetrics(session, { ...cluster, spec }, pod)));
  const sizes = results.flatMap((result) => (result.status === "fulfilled" ? (result.value.size ?? []) : []));
  return sizes.length > 0 ? Math.max(...sizes) : undefined;
}

function changedFields(before: unknown, after: unknown, path = "spec"): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const isMap = (value: unknown): value is Record<string, unknown> => value?.constructor === Object;
  if (!isMap(before) || !isMap(after)) return [path];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    changedFields(before[key], after[key], `${path}.${key}`),
  );
}

async function planFor(session: Session, edited: EtcdCluster) {
  const { name, namespace } = edited.metadata;
  const stored = await session.client.get(clusters, edited.metadata);
  const cluster = stored && readCluster(stored);
  const none = {
    cluster: `${namespace}/${name}`,
    changed: [],
    inPlace: [],
    restarts: [],
    replacements: [],
    refusal: undefined,
  };
  if (!cluster?.status.clusterID)
    return { ...none, notes: [`The cluster ${stored ? "has not formed yet" : "would be created"}.`] };
  const dbSize = await largestDatabase(session, cluster);
  const hadAuth = wantsAuth(cluster.spec ?? {}) || Boolean(cluster.status.passwordLogin);
  const expected = await forecast(session.client, edited, { dbSize: dbSize ?? 0, hadAuth });
  const unchecked =
    dbSize === undefined ? ["The database's size could not be read, so the volumes' sizes were not checked."] : [];
  return {
    ...none,
    changed: changedFields(stored?.spec, edited.spec),
    ...expected,
    notes: [...expected.notes, ...unchecked],
  };
}

function linesOf({
  cluster,
  changed,
  refusal,
  inPlace,
  restarts,
  replacements,
  notes,
}: Awaited<ReturnType<typeof planFor>>) {
  const effects = Object.entries({
    Refused: refusal ? [refusal] : [],
    "In place": inPlace,
    Restart: restarts,
    Replace: replacements,
    Note: notes,
  });
  const lines = effects.flatMap(([label, texts]) => texts.map((text) => `  ${label}: ${text}`));
  if (!refusal && restarts.length + replacements.length === 0) lines.push("  No member restarts.");
  return [
    `${cluster}: ${changed.length > 0 ? `changes ${changed.join(", ")}` : "no field of the spec changes"}`,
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
  const edited = (await dryRunApply(session, flags)).filter(({ kind }) => kind === clusters.kind);
  if (edited.length === 0) throw new Error(`${flags.filename} holds no EtcdCluster`);
  const plans = await Promise.all(edited.map((object) => planFor(session, object)));
  await print(session, plans, plans.flatMap(linesOf));
  if (plans.some(({ refusal }) => refusal)) process.exitCode = 1;
}

export const planCommand = () =>
  new Command("plan")
    .description("say what applying a manifest would do to a cluster's members")
    .requiredOption("-f, --filename <file>", "the manifest, or - for standard input")
    .option("--server-side", "merge it as kubectl apply --server-side would")
    .action(plan);
