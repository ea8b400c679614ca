/** What each kind of handler is called with. */
import type { Occurrence } from "../../runtime/events.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import type { Resource } from "../../runtime/kube/resources.ts";
import type { RetryOptions } from "../retry.ts";
import type { Difference, Fields } from "./json.ts";

export type Level = "debug" | "info" | "warn" | "error";

/** Logs with the object's name, and posts the message as an Event from the operator's `eventLevel` up. */
export type ObjectLog = Record<Level, (message: string, fields?: Fields) => void>;

export interface Context<Body, Param = unknown> {
  /** The handler's own copy of the object. */
  body: Body;
  resource: Resource;
  param: Param;
  /** Stops working when `signal` aborts. */
  client: KubeClient;
  signal: AbortSignal;
  log: ObjectLog;
  record: (occurrence: Occurrence) => void;
  /** Adds to a merge patch of the object, which is sent when the handler ends. */
  patch: (fields: Fields) => void;
}

export interface RetriedContext<Body, Param = unknown> extends Context<Body, Param> {
  /** How many attempts have failed before this one. */
  retry: number;
}

export interface ChangeContext<Body, Param = unknown, Value = unknown> extends RetriedContext<Body, Param> {
  reason: "create" | "update" | "delete" | "resume";
  /** The handler's field, or else the object without its status and system metadata: as last handled, and now. */
  old: Value | undefined;
  new: Value | undefined;
  diff: Difference[];
  /** Declares a step with its own progress, which runs after this handler, as `<its id>/<id>`. */
  subhandler: <StepParam = undefined>(
    options: string | (RetryOptions & { id: string; param?: StepParam; when?: () => boolean }),
    step: (context: ChangeContext<Body, StepParam, Value>) => unknown,
  ) => void;
}

export interface EventContext<Body, Param = unknown> extends Context<Body, Param> {
  /** `LISTED` is for the objects that exist when this process starts to work. */
  type: "LISTED" | "ADDED" | "MODIFIED" | "DELETED";
}

export interface ChildContext<Body, Param = unknown, Child = unknown> extends RetriedContext<Body, Param> {
  /** The objects of the handler's `resource` that `body` controls now. One that was deleted is simply missing. */
  children: Child[];
}

export interface DaemonContext<Body, Param = unknown> extends RetriedContext<Body, Param> {
  /** The object as it is now, where `body` is as it was when the daemon started. */
  current: () => Body;
  /** Asks the daemon to finish. `signal` aborts `cancellationBackoff` later. */
  stopping: AbortSignal;
  /** Waits, and returns false as soon as the daemon should finish: `while (await sleep(1000))`. */
  sleep: (ms: number) => Promise<boolean>;
}

export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";

export interface AdmissionContext<Body, Param = unknown> extends Omit<Context<Body, Param>, "patch" | "record"> {
  operation: Operation;
  subresource: string | undefined;
  /** The stored object, unchecked by the schema; on DELETE, `body` is this too. */
  old: unknown;
  user: { username?: string; groups?: string[] };
  dryRun: boolean;
  /** Shows a warning to the client, whether or not the request is admitted. */
  warn: (message: string) => void;
}
