/** Which TLS a member runs with. That differs from the spec while TLS is turned on or off, or changes its kind. */
import * as z from "zod";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { parseJson } from "../../../api/kind.ts";
import { tlsPolicy, type TlsPolicy } from "../../../api/tls-policy.ts";
import type { Claim, Pod } from "../../../runtime/kube/objects.ts";
import { annotationKeys, annotationOf } from "../annotations.ts";
import { etcdSpecOf } from "../pod-status.ts";
import { issuesForClients, type Tls, type TlsSettings } from "./secrets.ts";

/** The member connects and advertises itself as `primary` says, and also accepts connections as `secondary` says. */
export interface TlsSetup {
  primary: TlsPolicy;
  secondary?: TlsPolicy;
}

const storedPolicy = tlsPolicy.safeExtend({ autoPeers: z.literal(true).optional() });

const storedSetup = z.object({ primary: storedPolicy, secondary: storedPolicy.optional() });

const kindOf = ({ auto }: TlsPolicy, secret: string | undefined) => (auto ? "auto" : secret ? "static" : "off");

export const clientKindOf = (policy: TlsPolicy) => kindOf(policy, policy.static?.operatorSecret);

/** Members whose policies have the same kinds can be restarted from one to the other directly. */
export const kindsOf = (policy: TlsPolicy = {}) =>
  `${policy.autoPeers ? "issued" : kindOf(policy, policy.static?.member?.peerSecret)}/${clientKindOf(policy)}`;

/** Release 1.0.0 did not annotate its Pods with this, so it is read from the Secrets that they mount. */
function mountedPolicy(pod: Pod): TlsPolicy | undefined {
  if (!annotationOf(pod, "template") || !etcdSpecOf(pod)?.command) return undefined;
  const [peerSecret, serverSecret, operatorSecret] = ["member-peer-tls", "member-server-tls", "etcd-client-tls"].map(
    (volume) => pod.spec?.volumes?.find(({ name }) => name === volume)?.secret?.secretName,
  );
  if (annotationOf(pod, "trusts")) return { auto: {} };
  if (serverSecret && !operatorSecret) return undefined;
  return peerSecret || serverSecret ? { static: { member: { peerSecret, serverSecret }, operatorSecret } } : {};
}

/** Under `TLS.static` with `auth`, release 1.0.0 left no trace of the operator's Secret on its Pods. */
export const hidesItsTls = (pod: Pod) =>
  !setupOf(pod) && Boolean(pod.spec?.volumes?.some(({ name }) => name === "member-server-tls"));

/** A reconcile asks about each Pod many times. Cached objects never change, so each is parsed once. */
const known = new WeakMap<Pod | Claim, TlsSetup | undefined>();

export function setupOf(holder: Pod | Claim | undefined): TlsSetup | undefined {
  if (holder && !known.has(holder)) known.set(holder, readSetup(holder));
  return holder && known.get(holder);
}

function readSetup(holder: Pod | Claim): TlsSetup | undefined {
  const annotated = annotationOf(holder, "tls");
  if (!annotated) {
    const primary = holder.spec && "containers" in holder.spec ? mountedPolicy(holder as Pod) : undefined;
    return primary && { primary };
  }
  return parseJson(storedSetup, annotated);
}

const namesOnly = ({ auto, static: provided, clientCertAuth, autoPeers }: TlsPolicy) => ({
  auto: auto && {},
  autoPeers,
  static: provided,
  clientCertAuth,
});

export const setupAnnotation = ({ primary, secondary }: TlsSetup) => ({
  [annotationKeys.tls]: JSON.stringify({ primary: namesOnly(primary), secondary: secondary && namesOnly(secondary) }),
});

/** Finds the Secrets that were read for a policy. The spec's own names count wherever the kinds are the spec's. */
export function settingsFor(
  { spec, tls }: { spec: ClusterSpec; tls: Tls },
  wanted: TlsPolicy | undefined,
): TlsSettings {
  const earlier = wanted && tls.earlier?.find(({ policy }) => kindsOf(policy) === kindsOf(wanted));
  return earlier ?? { policy: spec.TLS ?? {}, tls };
}

/**
 * A member can show clients only one certificate. It shows the user's, because the operator can add that one's CA to
 * its own Secret for clients, and not the other way round.
 */
export const shownToClients = (primary: Tls, secondary: Tls | undefined) =>
  secondary?.server && (!primary.server || issuesForClients(primary)) ? secondary : primary;
