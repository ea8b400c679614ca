/** Builds the step that creates or updates Secrets with the given contents. */
import { secrets } from "../../../framework/index.ts";
import type { Action, SecretTarget } from "../model/steps.ts";

/** The merge patch that turns one map into another. */
export const replacing = (actual: Record<string, string> = {}, wanted: Record<string, string> = {}) => ({
  ...Object.fromEntries(Object.keys(actual).map((key) => [key, null])),
  ...wanted,
});

/** Creates the Secrets or, where all exist, replaces their contents by compare-and-swap. */
export function writeSecrets(writes: (SecretTarget & { files: Record<string, string> })[]): Action {
  const encoded = writes.map(({ files, ...secret }) => ({
    ...secret,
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
