/** The parts that the custom resources share. Each kind's types, CRD and reference page come from one schema. */
import * as z from "zod";
import type { Column, CustomKind, Rule } from "../runtime/kube/crd.ts";

export type { Rule };

export const group = "etcd.database.coreos.com";
export const version = "v1beta2";

/** Labels and annotations of this operator live under the API group. */
export const qualified = <Name extends string>(name: Name) => `${group}/${name}` as const;

export interface Kind extends CustomKind {
  namespaced: true;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  columns: Column[];
  /** Stores the fields of the spec that the schema lacks, so that the operator can refuse them. */
  keepsUnknownFields?: boolean;
  /** CEL rules on the whole object. */
  rules?: Rule[];
}

/**
 * CEL rules to pass to `.meta()`, which the API server enforces. Pair each with a `refine`, which covers objects that
 * were stored before the rule existed.
 */
export const rules = (...list: Rule[]) => ({ "x-kubernetes-validations": list });

/** An optional field of a plain type, with its description. */
export const optional = {
  string: (description: string) => z.string().optional().describe(description),
  boolean: (description: string) => z.boolean().optional().describe(description),
  int: (description: string) => z.int().optional().describe(description),
};

/** client-node declares its models as classes, but these values are JSON. */
type Plain<T> = { [Key in keyof T]: T[Key] };

/** A Kubernetes type that the operator copies unchanged. The CRD gets its schema from kubernetes-schemas.json. */
export const kubernetesType = <T extends object>(title: string, description: string) =>
  z.looseObject({}).meta({ title, description }) as unknown as z.ZodType<Plain<T>, Plain<T>>;

export const condition = z.object({
  type: z.string().describe("What the condition is about."),
  status: z.string().describe("True, False or Unknown."),
  reason: optional.string("The cause, as a reason code."),
  message: optional.string("The cause and what to change, for a person."),
  observedGeneration: optional.int("The generation that the condition was worked out for."),
  lastUpdateTime: optional.string("When the status, reason or message last changed."),
  lastTransitionTime: optional.string("When the status last changed."),
});
export type Condition = z.infer<typeof condition>;

const longestMessage = 2000;

/** A message may quote a spec or an error of any length, and must not make the status too large to store. */
export function shortened(message: string): string {
  const half = longestMessage / 2;
  return message.length <= longestMessage
    ? message
    : `${message.slice(0, half - 5)} ... ${message.slice(-half)}`.toWellFormed();
}

/** Sets the times of `next`, and keeps those in `stored` for an unchanged condition so that it causes no write. */
export function datedConditions(stored: Condition[] | undefined, next: Condition[], now: number): Condition[] {
  const time = timestamp(now);
  return next.map((given) => {
    const fresh = given.message ? { ...given, message: shortened(given.message) } : given;
    const old = stored?.find(({ type, status }) => type === fresh.type && status === fresh.status);
    const same = old?.reason === fresh.reason && old?.message === fresh.message;
    return {
      ...fresh,
      lastUpdateTime: (same && old?.lastUpdateTime) || time,
      lastTransitionTime: old?.lastTransitionTime || time,
    };
  });
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export const timestamp = (time: number) => new Date(time).toISOString().replace(/\.\d+Z$/, "Z");

/** Clocks that are kept in sync differ by far less than this. */
const clockTolerance = 5 * 60_000;

/** Recognizes a stored time that was written while a clock was wrong. */
export const isInFuture = (time: number, now: number) => time > now + clockTolerance;

/** Parses a stored date. A missing or future date counts as long ago, so that nothing waits for it. */
export function pastTime(date: string | undefined, now: number): number {
  const time = Date.parse(date ?? "") || 0;
  return isInFuture(time, now) ? 0 : time;
}

export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

/** Reads a stored spec as the API server would have: `null` is absent, and unknown keys are ignored. */
export function parseSpec<T>(schema: z.ZodType<T>, stored: unknown): Parsed<T> {
  const result = schema.safeParse(withoutNulls(stored ?? {}));
  if (result.success) return { ok: true, value: result.data };
  const problems = result.error.issues.map(({ path, message }) => `${["spec", ...path].join(".")}: ${message}`);
  return { ok: false, problem: problems.join("; ") };
}

export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).flatMap(([k, v]) => (v === null ? [] : [[k, withoutNulls(v)]])));
}

export const conditionOf = (status: { conditions?: Condition[] } | undefined, type: string) =>
  status?.conditions?.find((each) => each.type === type);

/** Reads JSON that the operator or another program left on an object. Returns undefined if it is absent or unfit. */
export function parseJson<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}
