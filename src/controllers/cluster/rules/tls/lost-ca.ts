/**
 * The way back when members trust no CA that the operator can issue from. They cannot be asked anything, so they cannot
 * be rolled: all restart at once, in their Pods and so on their data, and only on a person's word.
 */
import { authorityFile, mountOf } from "../../manifests/certificates.ts";
import { busyboxImage } from "../../manifests/check-dns.ts";
import { markOf, marks } from "../../model/annotations.ts";
import { type Authority, type Generation, idOf } from "../../model/certificate-authorities.ts";
import type { MemberPod } from "../../model/observation.ts";
import { etcdContainer } from "../../model/pod-status.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, stuck, type Wait } from "../../model/steps.ts";
import { addEphemeralContainer } from "../common/edits.ts";
import { unawareOf } from "./ca-rotation.ts";

/** Naming the lost CA keeps an annotation that is left in place from agreeing to the next loss as well. */
const lostBy = ({ pod }: Member) => markOf(pod?.object, "trusts")?.split(",")[0] ?? "all";

const isAgreed = ({ cluster }: Observation, members: Member[]) =>
  members.some((member) => lostBy(member) === markOf(cluster, "resetCa"));

/** Holds back certificates that these members, if they run, would refuse. */
export function awaitConsent(observation: Observation, unaware: Member[]): Wait | undefined {
  const { name, namespace } = observation;
  const running = unaware.filter(({ pod }) => pod?.running);
  if (!running[0] || isAgreed(observation, running)) return undefined;
  const command = `kubectl annotate etcd ${name} -n ${namespace} --overwrite ${marks.resetCa}=${lostBy(running[0])}`;
  const cure = `bring back Secret ${name}-ca, or have them all restart at once on their data with a new CA: ${command}`;
  return stuck("AuthorityLost", `the CA that ${namesOf(running)} trust is lost; ${cure}`, 3000);
}

const script = `
until grep -qF -e "$SERVER_CA" ${authorityFile("server")} && grep -qF -e "$PEER_CA" ${authorityFile("peer")}; do
  sleep 1
done
kill 1
`;

/** A full line of the certificate's signature. */
const lineOf = ({ certificate }: Authority) => certificate.toString().trim().split("\n").at(-3);

function restarter(observation: Observation, { object: { spec } }: MemberPod, name: string, current: Generation) {
  const own = spec?.containers.find((container) => container.name === "etcd")?.securityContext;
  return {
    name,
    image: busyboxImage(observation),
    targetContainerName: "etcd",
    command: ["/bin/sh", "-c", script],
    env: [
      { name: "SERVER_CA", value: lineOf(current.client) },
      { name: "PEER_CA", value: lineOf(current.peer) },
    ],
    securityContext: own,
    volumeMounts: [mountOf("server"), mountOf("peer")],
  };
}

export function restartStranded(observation: Observation, current: Generation): Decision | undefined {
  const name = `trust-${idOf(current.client.certificate)}`;
  const stranded = unawareOf(observation, current).filter(
    ({ pod, answer }) =>
      pod?.running && !answer && !pod.object.spec?.ephemeralContainers?.some((other) => other.name === name),
  );
  if (stranded.length === 0 || observation.quorum) return undefined;
  if (!isAgreed(observation, stranded)) {
    // One that is not ready may be a restored Pod that is only starting, on the new files.
    const working = stranded.filter(({ pod }) => pod && etcdContainer(pod.object)?.ready);
    return awaitConsent(observation, working);
  }
  const edits = stranded.flatMap(({ pod }) =>
    pod ? addEphemeralContainer(pod.object, restarter(observation, pod, name, current)) : [],
  );
  const message = `restart ${namesOf(stranded)} in place, to trust the new CA`;
  return { kind: "patch", edits, reason: "Certifying", message, events: ["Member Restarted"] };
}
