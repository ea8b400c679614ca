/**
 * Fingerprints the settings that take a new Pod to change. It covers what the user wrote, never the Pod built from it,
 * so a release of the operator that builds Pods differently restarts nobody.
 */
import { createHash } from "node:crypto";
import { wantsAuth } from "../../../api/auth-policy.ts";
import { bytesOf } from "../../../api/units.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { advertisedAddress } from "../../../resources/cluster/client-service.ts";
import { setupAnnotation } from "../../../resources/cluster/tls/member-setup.ts";
import { isImporting } from "../model/members.ts";
import type { Assessed } from "../model/state.ts";
import { combinedAuthorities, trustedBy } from "./certificates.ts";
import { tokenKeyFingerprint } from "./tokens.ts";

/** Sorts keys and drops empty values, so that neither key order nor a new optional field changes the hash. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(canonical) : undefined;
  if (typeof value !== "object" || value === null) return value === "" ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, canonical(inner)] as const)
    .filter(([, inner]) => inner != null)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export const fingerprint = (settings: object) =>
  createHash("sha256")
    .update(JSON.stringify(canonical(settings) ?? {}))
    .digest("hex")
    .slice(0, 16);

export function templateHash(state: Assessed, claim: boolean) {
  const { cluster, spec, tls } = state;
  const {
    labels: _labels,
    annotations: _annotations,
    persistentVolumeClaimSpec: _claim,
    walPersistentVolumeClaimSpec: _wal,
    emptyDir,
    ...pod
  } = spec.pod ?? {};
  const settings = {
    ...pod,
    antiAffinity: pod.antiAffinity || undefined,
    DNSTimeoutInSecond: pod.DNSTimeoutInSecond || undefined,
    // In these two fields an empty value has a meaning, which `canonical` would drop.
    selected: Object.keys(pod.nodeSelector ?? {}).sort(),
    ownAntiAffinity: pod.affinity?.podAntiAffinity && true,
    claim,
    secrets: [tls.peer, tls.server, tls.operator].map((mounted) => mounted && [mounted.secret, mounted.keys.cert]),
    trusts: trustedBy(tls),
    secondaryTls: state.secondaryTls && [
      setupAnnotation({ primary: state.secondaryTls.policy }),
      combinedAuthorities(state),
      trustedBy(state.secondaryTls.tls),
      state.tlsChange?.lacksOverlap,
    ],
    emptyDir: claim ? undefined : emptyDir,
    tuning: spec.tuning,
    advertises: advertisedAddress(state),
    // With authentication on, the operator's certificate logs in as root and is no longer mounted.
    rootless: (tls.operator && !spec.TLS?.auto && wantsAuth(spec)) || undefined,
    withoutClientCertAuth: (tls.server && spec.TLS?.clientCertAuth === false) || undefined,
    tokenKey: tokenKeyFingerprint(state),
    compaction: isImporting(state) ? undefined : spec.maintenance?.compaction,
    quota: spec.quota && bytesOf(spec.quota),
    restart: annotationOf(cluster, "restart"),
  };
  return fingerprint(settings);
}
