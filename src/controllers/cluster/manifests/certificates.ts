/** The flags, variables, volumes and annotations that TLS adds to a member's Pod. */
import type { ClusterSpec } from "../../../api/cluster.ts";
import { hasClientCertAuth, schemeOf } from "../../../resources/cluster/addresses.ts";
import { annotationKeys } from "../../../resources/cluster/annotations.ts";
import { idOf } from "../../../resources/cluster/tls/certificate-authorities.ts";
import { setupAnnotation, shownToClients } from "../../../resources/cluster/tls/member-setup.ts";
import { certificateVolumes, pathOf } from "../../../resources/cluster/tls/mounts.ts";
import { issuesForClients, type Tls } from "../../../resources/cluster/tls/secrets.ts";
import { releaseFor } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import { withSecondaryTls } from "../model/tls-setup.ts";
import { fromAnnotation } from "./check-dns.ts";

/** The certificates that the operator issues and that members mount. */
export const issuedToMembers = ({ auto }: Tls) => [auto?.leaves.server ?? [], auto?.leaves.peer ?? []].flat();

/** The IDs of the operator's CAs that a Pod built now would trust, with the client CAs first. */
export function trustedBy(tls: Tls): string | undefined {
  return (
    tls.auto &&
    issuedToMembers(tls)
      .flatMap(({ authorities }) => authorities.map(idOf))
      .join(",")
  );
}

export function certificateAnnotations({
  tls,
  secondaryTls,
}: Pick<ClusterState, "tls" | "secondaryTls">): Record<string, string> {
  const sides = [tls, secondaryTls?.tls ?? []].flat().filter(({ auto, complete }) => auto && complete);
  if (sides.length === 0) return {};
  // The order must not depend on which side is the primary one.
  sides.sort((a, b) => Number(issuesForClients(b)) - Number(issuesForClients(a)));
  const trusts = sides.map(trustedBy).join(",");
  const mounted = sides
    .flatMap(issuedToMembers)
    .flatMap(({ certificate, authorities }) => [certificate, ...authorities]);
  return { [annotationKeys.trusts]: trusts, [annotationKeys.certificates]: mounted.map(idOf).join(",") };
}

/**
 * Turns off etcd's DNS check of each peer's address, which caches can delay and an unknown cluster domain defeats. The
 * operator's peer CA signs only for members, so that check adds nothing.
 */
export function certificateVariables({
  tls,
  secondaryTls,
  spec,
  target,
}: Pick<ClusterState, "tls" | "secondaryTls" | "spec" | "target">) {
  const suffix = "PEER_SKIP_CLIENT_SAN_VERIFICATION";
  if (!(tls.auto ?? secondaryTls?.tls.auto) || spec.pod?.etcdEnv?.some(({ name }) => name.endsWith(suffix))) return [];
  return [{ name: `ETCD_${releaseFor(target) < 6 ? "EXPERIMENTAL_" : ""}${suffix}`, value: "true" }];
}

export function certificateFlags(use: "peer" | "server", spec: ClusterSpec): Record<string, string> {
  const prefix = use === "peer" ? "peer-" : "";
  return {
    // A CA file alone would make etcd demand a certificate too.
    ...((use === "peer" || hasClientCertAuth(spec)) && {
      [`${prefix}client-cert-auth`]: "true",
      [`${prefix}trusted-ca-file`]: pathOf(use, "ca"),
    }),
    [`${prefix}cert-file`]: pathOf(use, "cert"),
    [`${prefix}key-file`]: pathOf(use, "key"),
  };
}

const bundles = {
  peer: { annotation: "peerCAs", flag: "peer-trusted-ca-file" },
  server: { annotation: "clientCAs", flag: "trusted-ca-file" },
} as const;
const bundleMount = { name: "trusted-cas", mountPath: "/etc/etcdtls/trusted", readOnly: true };

/** etcd reads its CAs from one file, so between `static` and `auto` both sets go into an annotation of the Pod. */
export function combinedAuthorities({ tls, secondaryTls }: Pick<ClusterState, "tls" | "secondaryTls">) {
  return (["peer", "server"] as const).flatMap((use) => {
    const both = [tls[use], secondaryTls?.tls[use]].flatMap((certified) => certified?.authorities.join("") ?? []);
    return both.length === 2 ? { ...bundles[use], text: both.join("") } : [];
  });
}

/** Everything that TLS adds to a member's Pod. `mountsOperator` says whether its etcdctl needs a certificate. */
export function tlsPartsOf(state: ClusterState, mountsOperator: boolean) {
  const { spec, tls, secondaryTls } = state;
  const mounted = { ...shownToClients(tls, secondaryTls?.tls), peer: tls.peer ?? secondaryTls?.tls.peer };
  const sides = [state, withSecondaryTls(state)];
  // A certificate is demanded only if both the old and the new clients have one.
  const serving = sides.filter((side) => side.tls.server);
  const leastStrict = serving.find((side) => !hasClientCertAuth(side.spec)) ?? serving[0];
  const flags = {
    ...(mounted.peer && certificateFlags("peer", spec)),
    ...(leastStrict && certificateFlags("server", leastStrict.spec)),
  };
  const combined = combinedAuthorities(state).filter(({ flag }) => flag in flags);
  const items = combined.map(({ annotation, flag }) => ({ path: flag, ...fromAnnotation(annotation) }));
  const bundle =
    items.length > 0 ? [{ volume: { name: bundleMount.name, downwardAPI: { items } }, mount: bundleMount }] : [];
  return {
    /** etcd serves both schemes on one port. */
    clientSchemes: [
      ...new Set((state.tlsChange?.lacksOverlap ? [state] : sides).map((side) => schemeOf(Boolean(side.tls.server)))),
    ],
    flags: { ...flags, ...Object.fromEntries(combined.map(({ flag }) => [flag, `${bundleMount.mountPath}/${flag}`])) },
    volumes: [...certificateVolumes(mounted, mountsOperator), ...bundle],
    annotations: {
      ...certificateAnnotations(state),
      ...Object.fromEntries(combined.map(({ annotation, text }) => [annotationKeys[annotation], text])),
      ...setupAnnotation({ primary: spec.TLS ?? {}, secondary: secondaryTls?.policy }),
    },
  };
}
