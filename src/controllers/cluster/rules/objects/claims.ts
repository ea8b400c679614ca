/** Keeps the size of members' PVCs in line with the spec. */
import { bytesOf } from "../../../../api/quantity.ts";
import { type Claim, claims } from "../../../../framework/index.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, blocked } from "../../model/steps.ts";
import { mergeEdit } from "../common/edits.ts";

const requestOf = (spec: Claim["spec"]) => spec?.resources?.requests?.["storage"];

/** Expands PVCs to a larger request. A smaller request is reported, because Kubernetes cannot shrink a volume. */
export function resizeClaims({ spec, members }: ClusterState): Decision | undefined {
  const storage = requestOf(spec.pod?.persistentVolumeClaimSpec);
  const bound = members.flatMap(({ claim }) => (claim?.status?.phase === "Bound" ? claim : []));
  const smaller = bound.filter((claim) => bytesOf(requestOf(claim.spec)) < bytesOf(storage));
  if (smaller.length > 0) {
    const edits = smaller.map((claim) => mergeEdit(claims, claim, { spec: { resources: { requests: { storage } } } }));
    const message = `expand the PVCs ${namesOf(smaller.map(({ metadata }) => metadata))} to ${storage}`;
    return { kind: "patch", edits, reason: "Expanding", message };
  }
  const larger = bound.find((claim) => bytesOf(requestOf(claim.spec)) > bytesOf(storage));
  if (!larger) return undefined;
  const cure = `set the storage request back to ${requestOf(larger.spec)} or more`;
  return blocked("StorageShrinkRefused", `PVC ${larger.metadata.name} cannot shrink to ${storage}; ${cure}`);
}
