/** A log for one object, whose lines can become its Events too. */
import { keyOf, type KubeObject } from "../../runtime/kube/objects.ts";
import type { Level, ObjectLog } from "./contexts.ts";
import type { Host } from "./host.ts";
import type { Fields } from "./json.ts";

const levels: Level[] = ["debug", "info", "warn", "error"];

export function objectLog(host: Host, object: KubeObject, eventLevel = host.eventLevel ?? "info"): ObjectLog {
  const line = (level: Level) => (message: string, fields?: Fields) => {
    host.log[level]({ kind: object.kind, object: keyOf(object.metadata), ...fields }, "%s", message);
    if (eventLevel === "off" || levels.indexOf(level) < levels.indexOf(eventLevel)) return;
    const type = level === "warn" || level === "error" ? "Warning" : "Normal";
    host.record(object, { type, reason: "Logging", message: String(message) });
  };
  return { debug: line("debug"), info: line("info"), warn: line("warn"), error: line("error") };
}
