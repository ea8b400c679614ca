/**
 * Recovers when the members trust no CA that the operator can issue from. The operator cannot connect to them, so it
 * cannot restart them one by one. Once a person sets the `reset-ca` annotation, all restart at once in their Pods,
 * which keeps their data.
 */
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import {
  type CertificateAuthority,
  type Generation,
  idOf,
} from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { authorityFile, mountOf } from "../../../../resources/cluster/tls/mounts.ts";
import { issuesForClients } from "../../../../resources/cluster/tls/secrets.ts";
import { busyboxImage } from "../../manifests/check-dns.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Wait } from "../../model/steps.ts";
import { addEphemeralContainer } from "../common/patches.ts";

/** The annotation must name the lost CA, so that one which is left in place does not also approve a later reset. */
const trustedCaOf = ({ pod }: Member) => annotationOf(pod?.object, "trusts")?.split(",")[0] ?? "all";

const isResetConfirmed = ({ cluster }: ClusterState, members: Member[]) =>
  members.some((member) => trustedCaOf(member) === annotationOf(cluster, "resetCa"));

/** Holds back certificates that these members, if they run, would refuse. */
export function awaitCaReset(state: ClusterState, unaware: Member[]): Wait | undefined {
  const { name, namespace } = state;
  const running = unaware.filter(({ pod }) => pod?.running);
  if (!running[0] || isResetConfirmed(state, running)) return undefined;
  const command = `kubectl annotate etcd ${name} -n ${namespace} --overwrite ${annotationKeys.resetCa}=${trustedCaOf(running[0])}`;
  const cure = `bring back Secret ${state.tls.auto?.names.ca}, or have them all restart at once on their data with a new CA: ${command}`;
  return blocked("AuthorityLost", `the CA that ${namesOf(running)} trust is lost; ${cure}`, 3000);
}

const scriptFor = (uses: ("server" | "peer")[]) => `
until ${uses.map((use) => `grep -qF -e "$${use.toUpperCase()}_CA" ${authorityFile(use)}`).join(" && ")}; do
  sleep 1
done
kill 1
`;

/** Returns a full line of the certificate's signature, which identifies it in a PEM bundle. */
const lineOf = ({ certificate }: CertificateAuthority) => certificate.toString().trim().split("\n").at(-3);

function restarter(state: ClusterState, { object: { spec } }: MemberPod, name: string, current: Generation) {
  const own = spec?.containers.find((container) => container.name === "etcd")?.securityContext;
  const uses = (["server", "peer"] as const).filter((use) => state.tls.auto?.names[use]);
  return {
    name,
    image: busyboxImage(state),
    targetContainerName: "etcd",
    command: ["/bin/sh", "-c", scriptFor(uses)],
    env: [
      { name: "SERVER_CA", value: lineOf(current.client) },
      { name: "PEER_CA", value: lineOf(current.peer) },
    ],
    securityContext: own,
    volumeMounts: uses.map(mountOf),
  };
}

export function restartWithNewCa(state: ClusterState, current: Generation): Decision | undefined {
  const name = `trust-${idOf(current.client.certificate)}`;
  // With a lost CA for peers alone, the members still answer the operator, but no new connection between them works.
  const isCutOff = (answers: unknown) => !answers || !issuesForClients(state.tls);
  const stranded = membersNotTrusting(state, current).filter(
    ({ pod, answer }) =>
      pod?.running && isCutOff(answer) && !pod.object.spec?.ephemeralContainers?.some((other) => other.name === name),
  );
  if (stranded.length === 0 || !isCutOff(state.quorum) || state.forbidden) return undefined;
  if (!isResetConfirmed(state, stranded)) {
    // A member that is not ready may be a restored Pod that is still starting, and already has the new files.
    const working = stranded.filter(({ pod }) => pod && etcdContainer(pod.object)?.ready);
    return awaitCaReset(state, working);
  }
  const edits = stranded.flatMap(({ pod }) =>
    pod ? addEphemeralContainer(pod.object, restarter(state, pod, name, current)) : [],
  );
  const message = `restart ${namesOf(stranded)} in place, to trust the new CA`;
  return { kind: "patch", edits, reason: "Certifying", message, events: ["Member Restarted"] };
}

/** The members whose Pods were built before `generation` was trusted. */
export const membersNotTrusting = ({ members }: ClusterState, { peer }: Generation): Member[] =>
  members.filter(({ pod }) => pod && !annotationOf(pod.object, "trusts")?.split(",").includes(idOf(peer.certificate)));
