/** Reads from several members at once. One that fails is left out with a warning, so that the others still show. */
import { messageOf, type Pod } from "../../../framework/index.ts";

/** `lack` begins each warning, as in `no metrics from`. Members that fail alike share a warning. */
export async function fromEach<T>(pods: Pod[], lack: string, read: (pod: Pod) => Promise<T>) {
  const outcomes = await Promise.all(
    pods.map((pod) =>
      read(pod).then(
        (result) => ({ result }),
        (error: unknown) => ({ name: pod.metadata.name, cause: messageOf(error) }),
      ),
    ),
  );
  const failures = outcomes.filter((outcome) => "cause" in outcome);
  const warnings = [...Map.groupBy(failures, ({ cause }) => cause)].map(
    ([cause, failed]) => `${lack} ${failed.map(({ name }) => name).join(", ")}: ${cause}`,
  );
  return { results: outcomes.flatMap((outcome) => ("result" in outcome ? [outcome.result] : [])), warnings };
}
