/** The Secrets that the operator makes for a cluster. They go with it, unless its claims are retained. */
import type { Reason, Why } from "../../api/reasons.ts";
import { type Secret, secrets } from "../../framework/index.ts";
import { ownedMetadata, ownerOf } from "./manifests/metadata.ts";
import { marks } from "./marks.ts";
import type { Observation } from "./observation/observation.ts";
import { controllerOf, isPredecessor } from "./observation/ownership.ts";
import { isIssued } from "./observation/tls.ts";
import { mergeEdit, replacing } from "./rules/edits.ts";
import { type Action, type Decision, namesOf, stuck } from "./steps.ts";

/** A Secret as it is, if it exists, and the metadata that it is to have. */
export interface Slot {
  metadata: Secret["metadata"];
  type?: string;
  existing?: Secret;
}

export function slotFor(observation: Observation, name: string, existing: Secret | undefined, content: string): Slot {
  const metadata = { ...ownedMetadata(observation, name), annotations: { [marks.issued]: content } };
  return { metadata: observation.spec.retainClaims ? { ...metadata, ownerReferences: [] } : metadata, existing };
}

/** Creates the Secrets or, where all exist, replaces their contents by compare-and-swap. */
export function writeSecrets(writes: (Slot & { files: Record<string, string> })[]): Action {
  const encoded = writes.map(({ files, ...slot }) => ({
    ...slot,
    data: Object.fromEntries(Object.entries(files).map(([key, text]) => [key, Buffer.from(text).toString("base64")])),
  }));
  const edits = encoded.flatMap(({ existing, metadata: { annotations }, data }) => {
    if (!existing) return [];
    const metadata = { annotations, resourceVersion: existing.metadata.resourceVersion };
    return { resource: secrets, object: existing, patch: { metadata, data: replacing(existing.data, data) } };
  });
  const subjects = encoded.flatMap(({ existing, ...object }) => (existing ? [] : { resource: secrets, object }));
  return subjects.length > 0 ? { kind: "create", subjects } : { kind: "patch", edits };
}

/** What stands in the way of using these Secrets: one is somebody else's, or an earlier cluster's of this name. */
export function clearWayFor({ cluster }: Observation, found: Secret[], reason: Reason): Decision | undefined {
  const foreign = found.find((secret) => !isIssued(secret));
  if (foreign) {
    const message = `Secret ${foreign.metadata.name} exists and is not this cluster's; delete it or rename the cluster`;
    return stuck("NameTaken", message, 3000);
  }
  const leftOver = found.filter((secret) => isPredecessor(cluster, secret));
  if (leftOver.length === 0) return undefined;
  const subjects = leftOver.map((object) => ({ resource: secrets, object }));
  return { kind: "delete", subjects, ...about(reason, "delete the earlier cluster's Secrets", leftOver) };
}

export function keepOwners(observation: Observation, found: Secret[]): Decision | undefined {
  const owned = !observation.spec.retainClaims;
  const wrong = found.filter((secret) => owned !== Boolean(controllerOf(secret)));
  if (wrong.length === 0) return undefined;
  const edits = wrong.map((secret) => {
    const others = secret.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
    const ownerReferences = owned ? [...others, ownerOf(observation)] : others;
    return mergeEdit(secrets, secret, { metadata: { ownerReferences } });
  });
  return { kind: "patch", edits, ...about("Preparing", `${owned ? "own" : "retain"} the Secrets`, wrong) };
}

export const about = (reason: Reason, what: string, objects: Pick<Secret, "metadata">[]): Why => ({
  reason,
  message: `${what} ${namesOf(objects.map(({ metadata }) => metadata))}`,
});
