/** Computes `status.continuous` and the Streaming condition of a continuous backup. */
import type { BackupStatus } from "../../api/backup.ts";
import type { Loss, WindowStatus } from "../../api/continuous.ts";
import type { Condition } from "../../api/kind.ts";
import { hasBackedUp, isRefusedPath } from "./due.ts";
import { condition } from "./model/condition.ts";
import { type StreamState, pointInStatus } from "./model/progress.ts";
import type { Observation } from "./observe.ts";

export function continuousStatus({ config, history, streamState }: Observation): BackupStatus["continuous"] {
  if (!config) return history.continuous && { ...history.continuous, lagSeconds: undefined };
  if (!config.continuous) return undefined;
  const stored = hasBackedUp(config, history) ? history.continuous : undefined;
  const windows = (stored?.windows ?? []).map((window) =>
    isCutShort(window, stored?.lost) ? window : extended(window, streamState?.head),
  );
  const gaps = windows.flatMap(({ timeline, from }, index) => {
    const earlier = windows[index + 1];
    const missing = earlier?.timeline === timeline && earlier.to.revision < from.revision;
    return missing ? [{ timeline, from: earlier.to, to: from }] : [];
  });
  const lagSeconds =
    config.suspended || isRefusedPath(history) || history.missing
      ? undefined
      : streamState && streamState.phase !== "starting"
        ? streamState.lagSeconds
        : stored?.lagSeconds;
  return { windows, gaps, lost: stored?.lost, lagSeconds };
}

/** Whether a missing segment ends this entry of `windows`. */
export const isCutShort = ({ id, to }: WindowStatus, lost: Loss[] = []) =>
  lost.some(({ window, from }) => window === id && from.revision >= to.revision);

const extended = (window: WindowStatus, head: StreamState["head"]): WindowStatus =>
  head?.window === window.id && head.revision > window.to.revision ? { ...window, to: pointInStatus(head) } : window;

export function streaming({ config, history, streamState, generation }: Observation): Condition | undefined {
  const type = "Streaming";
  const stored = history.conditions?.find((each) => each.type === type);
  if (!config) return stored && condition(type, false, { reason: "InvalidSpec" });
  if (!config.continuous) return undefined;
  if (config.suspended) return condition(type, false, { reason: "Suspended" });
  if (isRefusedPath(history)) return condition(type, false, { reason: "PathInUse" });
  if (history.missing) return condition(type, false, { reason: "BackupMissing", message: history.missing });
  if (streamState?.fault) return condition(type, false, streamState.fault);
  if (streamState?.phase === "streaming") return condition(type, true, { reason: "Following" });
  // An operator that has just become the leader keeps the stored condition until its own stream reports.
  if (stored?.observedGeneration === generation && stored.reason !== "BackupMissing") return stored;
  return condition(type, false, { reason: "Pending", message: "The stream of changes has not started" });
}
