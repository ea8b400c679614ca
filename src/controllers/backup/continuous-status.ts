/** The part of status that describes a continuous backup. */
import type { BackupStatus } from "../../api/backup.ts";
import type { WindowStatus } from "../../api/continuous.ts";
import type { Condition } from "../../api/kind.ts";
import { hasBackedUp, isRefusedPath } from "./due.ts";
import { type StreamState, momentOf } from "./model/progress.ts";
import type { Observation } from "./observe.ts";

export function continuousStatus({ config, history, flow }: Observation): BackupStatus["continuous"] {
  if (!config) return history.continuous && { ...history.continuous, lagSeconds: undefined };
  if (!config.continuous) return undefined;
  const stored = hasBackedUp(config, history) ? history.continuous : undefined;
  const windows = (stored?.windows ?? []).map((window) => extended(window, flow?.head));
  const gaps = windows.flatMap(({ timeline, from }, index) => {
    const earlier = windows[index + 1];
    const missing = earlier?.timeline === timeline && earlier.to.revision < from.revision;
    return missing ? [{ timeline, from: earlier.to, to: from }] : [];
  });
  const lagSeconds =
    config.suspended || isRefusedPath(history)
      ? undefined
      : flow && flow.phase !== "starting"
        ? flow.lagSeconds
        : stored?.lagSeconds;
  return { windows, gaps, lagSeconds };
}

const extended = (window: WindowStatus, head: StreamState["head"]): WindowStatus =>
  head?.window === window.id && head.revision > window.to.revision ? { ...window, to: momentOf(head) } : window;

export function streaming({ config, history, flow, generation }: Observation): Condition | undefined {
  const type = "Streaming";
  const stored = history.conditions?.find((condition) => condition.type === type);
  if (!config) return stored && { type, status: "False", reason: "InvalidSpec" };
  if (!config.continuous) return undefined;
  if (config.suspended) return { type, status: "False", reason: "Suspended" };
  if (isRefusedPath(history)) return { type, status: "False", reason: "PathInUse" };
  if (flow?.fault) return { type, status: "False", ...flow.fault };
  if (flow?.phase === "streaming") return { type, status: "True", reason: "Following" };
  // An operator that has just taken over says nothing until it knows better.
  if (stored?.observedGeneration === generation) return stored;
  return { type, status: "False", reason: "Pending", message: "The stream of changes has not started" };
}
