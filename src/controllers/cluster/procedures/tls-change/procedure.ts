import { readClusterStatus } from "../../../../api/cluster-status.ts";
import { timestamp } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { milliseconds } from "../../../../api/units.ts";
import { hasClientTls, hasPeerTls } from "../../../../resources/cluster/addresses.ts";
import { clientKindOf } from "../../../../resources/cluster/tls/member-setup.ts";
import { type Consequences, notice, type Procedure } from "../../model/procedure.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, namesOf, retryRefusalAfter, wait, type Wait } from "../../model/steps.ts";
import { chooseTls } from "./stages.ts";

/** A change of `spec.TLS`. stages.ts chooses what new Pods get, and ordinary rollouts bring that to the members. */

function tlsChangeUnderWay({ record, tlsChange }: ClusterState): Explanation | undefined {
  const stage = record.tlsChange?.stage;
  if (!stage || !tlsChange) return undefined;
  const until = tlsChange.until ? ` until ${timestamp(tlsChange.until)}` : "";
  const messages = {
    PreparingTLS: tlsChange.until
      ? `clients of TLS.auto have${until} to load the new CA`
      : "clients must still connect in the old way",
    AcceptingBoth: "clients must still connect in the old way",
    SwitchingTLS: tlsChange.lacksOverlap
      ? "each member serves only the old way or only the new way, so move the clients now"
      : "clients may connect in the old or the new way",
    ClientOverlap: `clients may connect in the old or the new way${until} (spec.TLS.overlap)`,
    EndingOverlap: "clients must connect in the new way",
  };
  const isForPeers = clientKindOf(tlsChange.from.policy) === clientKindOf(tlsChange.to.policy);
  const forPeers = "the TLS between the members is changing, and clients connect as before";
  return { reason: stage, message: isForPeers ? forPeers : messages[stage] };
}

function awaitTlsStage(state: ClusterState): Wait | undefined {
  const { tlsChange, now } = state;
  const stage = tlsChangeUnderWay(state);
  if (!stage || !tlsChange) return undefined;
  const { problem, auto } = tlsChange.to.tls;
  if (
    stage.reason === "PreparingTLS" &&
    problem &&
    (!auto || (tlsChange.to.policy.autoPeers && tlsChange.to.tls.peer))
  ) {
    return blocked(
      problem.reason,
      `${problem.message}. Until then, the members keep their present TLS`,
      retryRefusalAfter,
    );
  }
  if (
    stage.reason === "PreparingTLS" &&
    tlsChange.lacksOverlap &&
    milliseconds(tlsChange.to.policy.overlap ?? "0s") > 0
  ) {
    const { reason, message } = explained(
      "OverlapUnsupported",
      "this etcd release cannot serve plain and TLS clients at once",
    );
    return blocked(reason, message);
  }
  return wait(stage.reason, stage.message, tlsChange.until ? Math.min(tlsChange.until - now, 60_000) : 1000);
}

function forecast({ tlsChange, voters, spec }: ClusterState): Partial<Consequences> | undefined {
  if (!tlsChange) return undefined;
  const [before, after] = [{ TLS: tlsChange.from.policy }, { TLS: tlsChange.to.policy }];
  const notes = hasClientTls(before) && !hasClientTls(after) ? ["Clients will connect without TLS."] : [];
  const all = `${namesOf(voters)}, to change TLS`;
  if (!spec.pod?.persistentVolumeClaimSpec) return { notes, replacements: [`${all} (three times)`] };
  return hasPeerTls(before) === hasPeerTls(after)
    ? { notes, restarts: [`${all} (three times)`] }
    : { notes, restarts: [`${all} (twice)`], replacements: [`${all} (once)`] };
}

export const tlsChange: Procedure = {
  name: "TLSChange",
  title: "the change of TLS",
  effect: "stopVoters",
  assess: chooseTls,
  progress: ({ record: { tlsChange: at } }) => at && { phase: at.stage, subject: at.to, since: at.since },
  resume: ({ phase: stage, subject: to, since }) => readClusterStatus({ tlsChange: { stage, to, since } }),
  steps: () => ({ housekeeping: [awaitTlsStage] }),
  conditions: (state) => notice("ChangingTLS", tlsChangeUnderWay(state)),
  forecast,
};
