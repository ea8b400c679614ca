/** The checks of an edit against what runs. The controller and `kubectl etcd plan` both go by this list. */
import { droppedAdvice } from "../../../../api/protections.ts";
import { invalidVariables } from "../../../../etcd/variables.ts";
import { tuningVariables } from "../../manifests/environment.ts";
import { releaseFor } from "../../model/members.ts";
import type { Assessed, Verdict } from "../../model/state.ts";
import { checkQuota } from "./quota.ts";
import { checkStorage } from "./storage.ts";
import { checkTokens } from "./tokens.ts";

const checks: ((state: Assessed) => Verdict)[] = [
  checkProtections,
  checkStorage,
  checkQuota,
  checkTokens,
  checkVariables,
  checkVersion,
];

/** observe/protections.ts has already put back what was left out. */
function checkProtections({ dropped = [] }: Assessed): Verdict {
  const message = `${dropped.map(droppedAdvice).join(". ")}. Until then, nothing is rolled out`;
  return dropped.length > 0 ? { refusal: { reason: "ProtectionLeftOut", message, stopsUpdates: true } } : {};
}

function checkVariables({ spec, target }: Assessed): Verdict {
  const variables = [...tuningVariables(spec, target), ...(spec.pod?.etcdEnv ?? [])];
  const problems = new Set(invalidVariables(releaseFor(target), variables).values());
  if (spec.maintenance?.compaction?.revisions && releaseFor(target) < 3)
    problems.add("compaction by revision needs etcd 3.3");
  const message = `in ${spec.tuning ? "spec.tuning or " : ""}spec.pod.etcdEnv, ${[...problems].join(", and ")}; no member is restarted until that is corrected`;
  return problems.size > 0 ? { refusal: { reason: "InvalidVariable", message, stopsUpdates: true } } : {};
}

/** A restore may go to any release, so a refused version is no fault while one runs. */
function checkVersion({ target: { refusal: message }, stored }: Assessed): Verdict {
  return message && !stored.rebuild?.snapshot
    ? { refusal: { reason: "VersionRefused", message, stopsUpdates: true } }
    : {};
}

/** Each check sees the spec as the earlier ones have left it. */
export const withEditChecked = (assessed: Assessed) =>
  checks.reduce((state, check) => {
    const { refusal, ...kept } = check(state);
    return { ...state, ...kept, refusals: refusal ? [...state.refusals, refusal] : state.refusals };
  }, assessed);
