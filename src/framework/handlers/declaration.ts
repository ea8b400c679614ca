/** Validates handler declarations at run time, for mistakes that the types cannot catch and for plain JavaScript. */
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { RetryOptions } from "../retry.ts";
import type { Filters, Schema } from "./filters.ts";
import { type Fields, isFields, type Path } from "./json.ts";
import type { DaemonOptions, TimerOptions, WebhookOptions } from "./options.ts";
import { isSpecific, type Selector } from "./selectors.ts";

const retrying = ["errors", "backoff", "retries", "timeout"];
const webhook = ["operations", "subresource", "sideEffects", "ignoreFailures", "persistent"];
const common = ["id", "param", "labels", "annotations", "when", "field", "value"];
const ownOptions = {
  create: retrying,
  update: [...retrying, "old", "new"],
  field: [...retrying, "old", "new"],
  delete: [...retrying, "optional"],
  resume: [...retrying, "deleted"],
  event: [],
  child: [...retrying, "resource"],
  index: retrying,
  timer: [...retrying, "initialDelay", "interval", "sharp", "idle"],
  daemon: [...retrying, "initialDelay", "cancellationBackoff", "cancellationTimeout"],
  validate: webhook,
  mutate: webhook,
} satisfies Record<string, string[]>;

export type Kind = keyof typeof ownOptions;
export const kinds = Object.keys(ownOptions) as Kind[];

export interface Handler extends Filters, RetryOptions, TimerOptions, DaemonOptions, WebhookOptions {
  kind: Kind;
  id: string;
  selector: Selector;
  run: (context: object) => unknown;
  /** The children that a child handler follows. */
  resource?: Selector;
  optional?: boolean;
  deleted?: boolean;
  initialDelay?: number | ((context: { body: KubeObject }) => number);
}

export const isWebhook = ({ kind }: Handler) => kind === "validate" || kind === "mutate";

/** `args` is `(function)` or `(options, function)`. */
export function declare(kind: Kind, selector: Selector, schema: Schema | undefined, args: unknown[]): Handler {
  const [options, run] = args.length === 1 ? [{}, args[0]] : args;
  if (!isFields(options) || typeof run !== "function")
    throw new Error(`write ${kind}(function) or ${kind}(options, function)`);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const field = typeof given.field === "string" ? given.field.split(".") : (given.field as Path | undefined);
  const id = [run.name || kind, ...(Array.isArray(field) ? [field.join(".")] : [])].join("/");
  const handler = { id, ...given, kind, selector, schema, field, run } as Handler;
  const problem =
    unknownOption(kind, given) ?? badDuration(given) ?? checks.map((check) => check(handler)).find(Boolean);
  if (problem) throw new Error(`${kind} handler "${handler.id}": ${problem}`);
  return handler;
}

/** Handlers of one resource may share an id only if they are one function, which then runs once. */
export function checkIds(handlers: Handler[]): void {
  const byId = new Map<string, Handler>();
  for (const handler of handlers.filter(({ kind }) => kind !== "index")) {
    const other = byId.get(handler.id) ?? handler;
    if (other.run !== handler.run || String(other.field) !== String(handler.field)) {
      throw new Error(
        `two different handlers of one resource have the id "${handler.id}"; give one of them another id`,
      );
    }
    byId.set(handler.id, handler);
  }
}

/** Keeps only the first item with each id. */
export const distinct = <T extends { id: string }>(list: T[]) =>
  list.filter(({ id }, index) => list.findIndex((other) => other.id === id) === index);

function unknownOption(kind: Kind, given: Fields): string | undefined {
  const allowed: string[] = [...common, ...ownOptions[kind]];
  const stray = Object.keys(given).find((option) => !allowed.includes(option));
  return stray && `it takes no option "${stray}"; it takes ${allowed.join(", ")}`;
}

function badDuration(given: Fields): string | undefined {
  const durations = ["backoff", "timeout", "interval", "idle", "cancellationBackoff", "cancellationTimeout"];
  if (typeof given.initialDelay !== "function") durations.push("initialDelay");
  const bad = durations.find((name) => name in given && !(typeof given[name] === "number" && given[name] >= 0));
  return bad && `${bad} must be a number of milliseconds, 0 or more`;
}

const isPath = (field: unknown) =>
  Array.isArray(field) && field.length > 0 && field.every((key) => key && typeof key === "string");
const isTextMatch = (match: unknown) => ["string", "symbol", "function"].includes(typeof match);
const operations = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

const checks: ((handler: Handler) => string | false | undefined)[] = [
  ({ id }) => !(typeof id === "string" && id) && "id must be a string that is not empty",
  ({ kind, field }) => kind === "field" && !field && 'name the field, as in { field: "spec.size" }',
  ({ kind, resource }) =>
    kind === "child" &&
    !(resource && isSpecific(resource)) &&
    'name the kind of the children, as in { resource: "pods" }',
  ({ field }) => field && !isPath(field) && 'field must be a path such as "spec.size", or a list of keys',
  ({ field }) =>
    /^metadata(,resourceVersion|,managedFields)?$/.test(String(field)) &&
    "that field changes with every write; name a narrower one, or use an event handler",
  (h) => !h.field && [h.value, h.old, h.new].some((match) => match !== undefined) && "value, old and new need a field",
  (h) => h.value !== undefined && (h.old !== undefined || h.new !== undefined) && "use either value, or old and new",
  (h) => [h.value, h.old, h.new].includes(null) && "null matches nothing; use absent",
  ({ labels, annotations }) =>
    ![labels, annotations].flatMap((filter) => Object.values(filter ?? {})).every(isTextMatch) &&
    "a label or annotation filter must be a string, present, absent or a function",
  ({ when }) => when !== undefined && typeof when !== "function" && "when must be a function",
  ({ retries }) =>
    retries !== undefined && !(retries >= 1) && "retries counts the first attempt, so it must be 1 or more",
  ({ errors }) =>
    errors &&
    !["temporary", "permanent", "ignored"].includes(errors) &&
    'errors must be "temporary", "permanent" or "ignored"',
  ({ interval }) => interval === 0 && "interval must be more than 0",
  ({ sharp, interval }) => sharp && !interval && "sharp needs an interval",
  ({ operations: given }) =>
    given &&
    !(Array.isArray(given) && given.length > 0 && given.every((one) => operations.includes(one))) &&
    `operations must list one or more of ${operations.join(", ")}`,
];
