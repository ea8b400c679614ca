import { bytesOf } from "../../../api/quantity.ts";
import { type Claim, claims } from "../../../framework/index.ts";
import { fingerprint } from "../manifests/template.ts";
import { markOf } from "../marks.ts";
import type { Member, Observation } from "../observation/observation.ts";
import { type Decision, namesOf, stuck } from "../steps.ts";
import { mergeEdit } from "./edits.ts";

const requestOf = (spec: Claim["spec"]) => spec?.resources?.requests?.["storage"];

/** A restore tool brings objects back in any order, so the claim of a member never seen to run may be on its way. */
export const claimMayArrive = ({ spec }: Observation, { claimed, node }: Member) =>
  spec.pod?.persistentVolumeClaimSpec !== undefined && claimed === undefined && node === undefined;

/** Whether a claim that never got a volume was made for another spec than today's. It cannot be edited to fit. */
export function hasUnfitClaim({ spec }: Observation, { claim }: Member): boolean {
  if (claim?.status?.phase !== "Pending") return false;
  const wanted = spec.pod?.persistentVolumeClaimSpec;
  const madeFor = markOf(claim, "template");
  return !wanted || (madeFor !== undefined && madeFor !== fingerprint(wanted));
}

/** Expands the claims to a larger request. Kubernetes cannot shrink a volume. */
export function resizeClaims({ spec, members }: Observation): Decision | undefined {
  const storage = requestOf(spec.pod?.persistentVolumeClaimSpec);
  const bound = members.flatMap(({ claim }) => (claim?.status?.phase === "Bound" ? claim : []));
  const smaller = bound.filter((claim) => bytesOf(requestOf(claim.spec)) < bytesOf(storage));
  if (smaller.length > 0) {
    const edits = smaller.map((claim) => mergeEdit(claims, claim, { spec: { resources: { requests: { storage } } } }));
    const message = `expand the claims ${namesOf(smaller.map(({ metadata }) => metadata))} to ${storage}`;
    return { kind: "patch", edits, reason: "Expanding", message };
  }
  const larger = bound.find((claim) => bytesOf(requestOf(claim.spec)) > bytesOf(storage));
  if (!larger) return undefined;
  const cure = `set the storage request back to ${requestOf(larger.spec)} or more`;
  return stuck("StorageShrinkRefused", `claim ${larger.metadata.name} cannot shrink to ${storage}; ${cure}`);
}
