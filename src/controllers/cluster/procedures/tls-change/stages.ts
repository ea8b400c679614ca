import { pastTime, timestamp } from "../../../../api/kind.ts";
import type { TlsChangeRecord, TlsPolicy } from "../../../../api/tls-policy.ts";
import { milliseconds } from "../../../../api/units.ts";
import { supports } from "../../../../etcd/versions.ts";
import { hasClientTls, hasPeerTls } from "../../../../resources/cluster/addresses.ts";
import { refreshDelay } from "../../../../resources/cluster/tls/issued-certificates.ts";
import {
  clientKindOf,
  kindsOf,
  settingsFor,
  setupOf,
  type TlsSetup,
} from "../../../../resources/cluster/tls/member-setup.ts";
import type { TlsSettings } from "../../../../resources/cluster/tls/secrets.ts";
import type { Observation } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { withTls } from "../../model/tls-setup.ts";
import { oldestVersion } from "../../rules/edits/version.ts";

/**
 * Chooses the TLS that new Pods get. A change from one kind to another takes three rollouts, so that any two members
 * can always reach each other: accept both kinds, use the new one, and stop accepting the old one. The members'
 * annotations say what is safe, and so a change can be reverted at any point. The status only keeps a stage from
 * going back while a member restarts.
 */

type Choice = Pick<ClusterState, "spec" | "tls" | "secondaryTls" | "tlsChange" | "record">;
type Stage = TlsChangeRecord["stage"];

/** Returns when the stage began, if the stored change is at that stage. */
function startOf({ spec, stored: { tlsChange }, now }: Observation, stage: Stage): number | undefined {
  return tlsChange?.to === kindsOf(spec.TLS) && tlsChange.stage === stage ? pastTime(tlsChange.since, now) : undefined;
}

function lacksOverlap({ spec, record }: Observation, from: TlsSettings): boolean {
  const changesScheme = hasClientTls(spec) !== hasClientTls({ ...spec, TLS: from.policy });
  return changesScheme && !supports(oldestVersion(record) ?? record.founding?.version ?? "", "bothSchemes");
}

function overlapOf({ spec }: Observation, from: TlsSettings): number {
  return clientKindOf(from.policy) === clientKindOf(spec.TLS ?? {}) ? 0 : milliseconds(spec.TLS?.overlap ?? "0s");
}

const areAllHealthy = ({ members, spec }: Observation) =>
  members.length === spec.size && members.every(({ role, healthy }) => role === "voter" && healthy);

/** While a member's primary TLS is still `from`. */
function earlyStage(observation: Observation, setups: TlsSetup[], from: TlsSettings): [Stage, number?] {
  const { spec, tls, now } = observation;
  const isNew = (policy: TlsPolicy | undefined) => policy !== undefined && kindsOf(policy) === kindsOf(spec.TLS);
  const accepting = setups.filter(({ primary, secondary }) => isNew(primary) || isNew(secondary));
  if (accepting.length === 0) {
    if (tls.problem || (lacksOverlap(observation, from) && overlapOf(observation, from) > 0)) return ["PreparingTLS"];
    // Clients of `auto` must load the user's CA before a member shows them the user's certificate.
    const reloading = from.policy.auto && tls.server ? Math.min(overlapOf(observation, from), refreshDelay) : 0;
    const until = (startOf(observation, "PreparingTLS") ?? now) + reloading;
    if (now < until && !startOf(observation, "AcceptingBoth")) return ["PreparingTLS", until];
  }
  const hasBegun = setups.some(({ primary }) => isNew(primary)) || startOf(observation, "SwitchingTLS");
  return [
    accepting.length === setups.length && (hasBegun || areAllHealthy(observation)) ? "SwitchingTLS" : "AcceptingBoth",
  ];
}

/** Once every member's primary TLS is the spec's. */
function lateStage(observation: Observation, setups: TlsSetup[], from: TlsSettings): [Stage, number?] {
  if (startOf(observation, "EndingOverlap") || setups.some(({ secondary }) => !secondary)) return ["EndingOverlap"];
  const since = startOf(observation, "ClientOverlap");
  if (!since && !areAllHealthy(observation)) return ["SwitchingTLS"];
  const until = (since ?? observation.now) + (lacksOverlap(observation, from) ? 0 : overlapOf(observation, from));
  return observation.now < until ? ["ClientOverlap", until] : ["EndingOverlap"];
}

export function chooseTls(observation: Observation): Choice {
  const { spec, tls, record, members, now } = observation;
  const setups = members.flatMap(({ pod, claim }) => {
    const setup = setupOf(pod ? pod.object : claim);
    if (!setup || !record.founding) return setup ?? [];
    // An initial member simply starts again with the spec's TLS, unless its PVC may hold peer URLs of the other scheme.
    return record.founding.started && claim && hasPeerTls({ ...spec, TLS: setup.primary }) !== hasPeerTls(spec)
      ? setup
      : [];
  });
  const otherKinds = (policies: TlsPolicy[]) =>
    [...new Map(policies.map((policy) => [kindsOf(policy), policy]))]
      .filter(([kinds]) => kinds !== kindsOf(spec.TLS))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, policy]) => settingsFor(observation, policy));
  const [outdated, alsoOutdated] = otherKinds(setups.map(({ primary }) => primary));
  const from = outdated ?? otherKinds(setups.flatMap(({ secondary }) => secondary ?? []))[0];
  if (!from) return { spec, tls, record };

  const to = settingsFor(observation, undefined);
  // The spec changed again half-way, so the members first agree on one of the two kinds that they have.
  const [stage, until] = alsoOutdated
    ? (["PreparingTLS"] as const)
    : (outdated ? earlyStage : lateStage)(observation, setups, from);
  const setupAt: Record<Stage, [TlsSettings, TlsSettings?]> = {
    PreparingTLS: [from, alsoOutdated],
    AcceptingBoth: [from, to],
    SwitchingTLS: [to, from],
    ClientOverlap: [to, from],
    EndingOverlap: [to],
  };
  const [primary, secondaryTls] = setupAt[stage];
  const tlsChange = { to: kindsOf(spec.TLS), stage, since: timestamp(startOf(observation, stage) ?? now) };
  return {
    ...withTls({ spec, tls }, primary),
    secondaryTls,
    tlsChange: { from, to, until, lacksOverlap: lacksOverlap(observation, from) },
    record: { ...record, tlsChange },
  };
}
