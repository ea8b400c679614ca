/**
 * `kubectl etcd ctl`: runs etcdctl in a Pod that mounts the cluster's certificates, so that no key leaves Kubernetes.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { Command } from "commander";
import { wantsAuth } from "../../../api/auth-policy.ts";
import { messageOf, type Pod } from "../../../framework/index.ts";
import { clientURL, hasClientTls, ports } from "../../../resources/cluster/addresses.ts";
import { etcdSpecOf, isRunning } from "../../../resources/cluster/pod-status.ts";
import { etcdctlCertificateFlags, mountOf } from "../../../resources/cluster/tls/mounts.ts";
import { type Cluster, findCluster, memberPods, withTlsOf } from "../shared/clusters.ts";
import { openSession, type Session } from "../shared/session.ts";
import { type Login, withClientPod } from "./client-pod.ts";

/** Prefers a ready member, but accepts any that runs, because etcdctl is useful without quorum too. */
function chooseMember({ name, status }: Cluster, pods: Pod[], wanted: string | undefined): Pod {
  const running = pods.filter((pod) => isRunning(pod) && !pod.metadata.deletionTimestamp);
  const names = running.map(({ metadata }) => metadata.name);
  const chosen = wanted ?? status.members?.ready?.find((member) => names.includes(member)) ?? names[0];
  const pod = running.find(({ metadata }) => metadata.name === chosen);
  if (pod) return pod;
  if (names.length > 0) throw new Error(`"${wanted}" is not a running member of "${name}"; use ${names.join(", ")}`);
  throw new Error(`no member of "${name}" is running; see kubectl etcd status ${name}`);
}

const hasFlag = (args: string[], flag: string) => args.some((word) => word === flag || word.startsWith(`${flag}=`));

/**
 * Our flags come first, so that the user's override them. etcdctl merges repeated `--endpoints`, so ours is left out if
 * the user gives any.
 */
export function etcdctlCommand(endpoint: string, secure: boolean, args: string[], logsIn = false): string[] {
  const endpoints = hasFlag(args, "--endpoints") ? [] : [`--endpoints=${endpoint}`];
  const tls = secure ? etcdctlCertificateFlags : [];
  // etcdctl's 2 s to connect include the login, and a busy member takes longer to check a password.
  const patience = secure || logsIn ? ["--dial-timeout=20s"] : [];
  return ["/usr/local/bin/etcdctl", ...endpoints, ...tls, ...patience, ...args];
}

/** Runs `kubectl exec`, which handles the terminal and passes the exit code on. */
async function exec({ kubectlFlags }: Session, pod: Pod, command: string[]): Promise<number> {
  const tty = process.stdin.isTTY && process.stdout.isTTY;
  const where = [pod.metadata.name, "--container=etcd", "--stdin", `--tty=${Boolean(tty)}`];
  const child = spawn("kubectl", [...kubectlFlags, "exec", ...where, "--", ...command], { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [code, signal] = (await once(child, "exit").catch((error: unknown) => {
    throw new Error(`ctl needs kubectl on PATH: ${messageOf(error)}`);
  })) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}

async function ctl(name: string | undefined, flags: Login & { member?: string }, command: Command, args: string[]) {
  if (args.length === 0) throw new Error("put etcdctl's arguments after --, as in: kubectl etcd ctl -- member list");
  const session = await openSession(command);
  if (session.output === "yaml") throw new Error("etcdctl writes no YAML; use -o json");
  const found = await findCluster(session, name);
  const member = chooseMember(found, await memberPods(session, found), flags.member);
  const cluster = withTlsOf(found, member);
  const secure = hasClientTls(cluster.spec);
  const auth = wantsAuth(cluster.spec);
  if (flags.user && !auth) throw new Error(`--user needs spec.auth, and "${cluster.name}" has none`);
  if (flags.tlsSecret && !secure) throw new Error(`--tls-secret needs client TLS, and "${cluster.name}" has none`);

  const endpoint = secure || auth ? clientURL(cluster, member.metadata.name) : `http://localhost:${ports.client}`;
  const format = session.output ? [`--write-out=${session.output}`] : [];
  const etcdctl = etcdctlCommand(endpoint, secure, [...format, ...args], auth);

  const { env = [], volumeMounts = [] } = etcdSpecOf(member) ?? {};
  const hasCertificate = !secure || volumeMounts.some(({ name }) => name === mountOf("operator").name);
  if (auth || flags.tlsSecret || !hasCertificate) {
    const user = auth && !hasFlag(args, "--user") ? (flags.user ?? "root") : undefined;
    return withClientPod(session, cluster, member, { ...flags, user }, (pod) => exec(session, pod, etcdctl));
  }
  // In the CoreOS operator's Pods, etcdctl 3.2 and 3.3 default to API v2. Those images include `env`.
  const oldDefault =
    /^3\.[0-3]\./.test(cluster.status.currentVersion ?? "") && !env.some((v) => v.name === "ETCDCTL_API");
  return exec(session, member, [...(oldDefault ? ["env", "ETCDCTL_API=3"] : []), ...etcdctl]);
}

/** `args` are the arguments after `--`. */
export const ctlCommand = (args: string[]) =>
  new Command("ctl")
    .description("run etcdctl against a cluster, with the right certificates")
    .usage("[options] [cluster] -- <etcdctl arguments>")
    .argument("[cluster]", "default: the namespace's only one")
    .showHelpAfterError("(etcdctl's arguments go after --)")
    .option("--member <name>", "the member to ask (default: one that is ready)")
    .option("--user <name>", "with spec.auth, the user to log in as (default: root)")
    .option("--tls-secret <name>", "a Secret with another client certificate")
    .action(async (name: string | undefined, flags: Login, command: Command) => {
      process.exitCode = await ctl(name, flags, command, args);
    });
