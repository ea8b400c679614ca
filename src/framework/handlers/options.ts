/** The typed way to declare handlers. Combinations that make no sense do not compile. */
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { Resource } from "../../runtime/kube/resources.ts";
import type { RetryOptions } from "../retry.ts";
import type {
  AdmissionContext,
  ChangeContext,
  ChildContext,
  Context,
  DaemonContext,
  EventContext,
  Operation,
  RetriedContext,
} from "./contexts.ts";
import type { Match } from "./filters.ts";
import type { Fields, Path } from "./json.ts";
import type { ResourceQuery } from "./selectors.ts";

/** The body of an object for which there is no schema. */
export type AnyObject = KubeObject & Fields;

/** `"spec.size"`, or a list of keys where one holds a dot. */
type Field = string | Path;

type ValueAt<T, F> = F extends `${infer Key}.${infer Rest}`
  ? ValueAt<ValueAt<T, Key>, Rest>
  : F extends keyof NonNullable<T>
    ? NonNullable<T>[F]
    : unknown;

interface Common<Body, Param> {
  /** Names the handler's progress and its result in status. By default the function's name, or else its kind. */
  id?: string;
  param?: Param;
  labels?: Record<string, Match<string>>;
  annotations?: Record<string, Match<string>>;
  when?: (context: { body: Body; param: NoInfer<Param> }) => boolean;
}

type NoField = { field?: never; value?: never; old?: never; new?: never };
type ByValue<Body, F> = { field: F; value?: Match<NoInfer<ValueAt<Body, F>>>; old?: never; new?: never };
type BySides<Body, F, M = Match<NoInfer<ValueAt<Body, F>>>> = { field: F; value?: never; old?: M; new?: M };
type StateFilter<Body, F> = NoField | ByValue<Body, F>;
type ChangeFilter<Body, F> = ByValue<Body, F> | BySides<Body, F>;

interface Delayed<Body> {
  /** Milliseconds before the first run. */
  initialDelay?: number | ((context: { body: Body }) => number);
}

export interface TimerOptions {
  /** Milliseconds from the end of one run to the start of the next. */
  interval?: number;
  /** Counts `interval` from start to start instead, and skips the starts that a long run misses. */
  sharp?: boolean;
  /** Runs only when the object has not been edited for this many milliseconds. */
  idle?: number;
}

export interface DaemonOptions {
  /** Milliseconds from `stopping` to `signal`; none by default. */
  cancellationBackoff?: number;
  /** Milliseconds from `signal` until the daemon is abandoned; by default it is awaited for ever. */
  cancellationTimeout?: number;
}

export interface WebhookOptions {
  /** CREATE and UPDATE by default. */
  operations?: readonly [Operation, ...Operation[]];
  subresource?: string;
  /** The handler changes something beyond its answer, and so honours `dryRun`. */
  sideEffects?: boolean;
  /** Admits requests while the operator cannot be reached. */
  ignoreFailures?: boolean;
  /** Keeps the webhook when the operator exits. By default true behind a Service, and false at a URL. */
  persistent?: boolean;
}

type Timing = TimerOptions & ({ interval: number } | { sharp?: false });

/** Each kind's own options, and what its function is called with. */
interface Kinds<Body, Param, F> {
  create: [RetryOptions & StateFilter<Body, F>, ChangeContext<Body, Param, ValueAt<Body, F>>];
  update: [RetryOptions & (NoField | ChangeFilter<Body, F>), ChangeContext<Body, Param, ValueAt<Body, F>>];
  field: [RetryOptions & ChangeFilter<Body, F>, ChangeContext<Body, Param, ValueAt<Body, F>>];
  delete: [RetryOptions & StateFilter<Body, F> & { optional?: boolean }, ChangeContext<Body, Param, ValueAt<Body, F>>];
  resume: [RetryOptions & StateFilter<Body, F> & { deleted?: boolean }, ChangeContext<Body, Param, ValueAt<Body, F>>];
  event: [StateFilter<Body, F>, EventContext<Body, Param>];
  timer: [RetryOptions & StateFilter<Body, F> & Delayed<Body> & Timing, RetriedContext<Body, Param>];
  daemon: [RetryOptions & StateFilter<Body, F> & Delayed<Body> & DaemonOptions, DaemonContext<Body, Param>];
  validate: [StateFilter<Body, F> & WebhookOptions, AdmissionContext<Body, Param>];
  mutate: [StateFilter<Body, F> & WebhookOptions, AdmissionContext<Body, Param> & Pick<Context<Body>, "patch">];
}

type Kind = keyof Kinds<unknown, unknown, unknown>;

type WithOptions<Body, K extends Kind> = <const F extends Field = string, Param = undefined>(
  options: Common<Body, Param> & Kinds<Body, Param, F>[K][0],
  handler: (context: Kinds<Body, Param, F>[K][1]) => unknown,
) => void;

type Declare<Body, K extends Kind> = WithOptions<Body, K> &
  ((handler: (context: Kinds<Body, undefined, string>[K][1]) => unknown) => void);

/** What an index function returns: values by key, or `undefined` to keep the object's earlier ones. */
type Entries<Value> = Record<string, Value> | Map<string, Value> | undefined;

export interface Index<Value> {
  /** One value for each object that gave this key. */
  get(key: string): Value[];
  keys(): string[];
}

export interface Handlers<Body> {
  /** For an object that has not been handled before. */
  create: Declare<Body, "create">;
  /** For an edit, or for all the edits that were missed. */
  update: Declare<Body, "update">;
  /** For a change of one field, and for its first value. */
  field: WithOptions<Body, "field">;
  /** Before an object is deleted. It holds a finalizer, unless it is `optional`. */
  delete: Declare<Body, "delete">;
  /** Once in each process, for each object that exists when it starts to work. */
  resume: Declare<Body, "resume">;
  /** For every change, status included, with no stored progress and no retry. */
  event: Declare<Body, "event">;
  /** When an object of `resource` that this one controls is added, changed or deleted, and once in each process. */
  child: <Child extends KubeObject = AnyObject, const F extends Field = string, Param = undefined>(
    options: Common<Body, Param> &
      RetryOptions &
      StateFilter<Body, F> & { resource: Resource<Child> | ResourceQuery | string },
    handler: (context: ChildContext<Body, Param, Child>) => unknown,
  ) => void;
  timer: Declare<Body, "timer">;
  /** Runs beside an object for as long as it exists and matches. */
  daemon: Declare<Body, "daemon">;
  /** Denies a request by throwing. */
  validate: Declare<Body, "validate">;
  mutate: Declare<Body, "mutate">;
  /** A look-up table over all matching objects, filled before any other handler runs. */
  index: {
    <Value>(entries: (context: { body: Body }) => Entries<Value>): Index<Value>;
    <Value, const F extends Field = string, Param = undefined>(
      options: Common<Body, Param> & RetryOptions & StateFilter<Body, F>,
      entries: (context: { body: Body; param: Param }) => Entries<Value>,
    ): Index<Value>;
  };
}
