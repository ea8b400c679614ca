import { afterAll, beforeAll, beforeEach } from "vitest";
import { dump } from "./dump.ts";
import { Namespace } from "./namespace.ts";
import { defer, reportOnFailure } from "./scope.ts";

interface Options {
  /** The chart's values, or `false` for a namespace with no operator. */
  operator?: Record<string, unknown> | false;
  labels?: Record<string, string>;
}

async function open(namespace: Namespace, { operator = {}, labels }: Options): Promise<void> {
  await namespace.create(labels);
  if (operator) await namespace.installOperator(operator);
}

/**
 * Call it at the top of a file, for a namespace with the chart installed that all its tests share. A failed test prints
 * its state.
 */
export function sharedNamespace(prefix: string, options: Options = {}): Namespace {
  const namespace = Namespace.fresh(prefix);
  beforeAll(() => open(namespace, options));
  beforeEach(() => reportOnFailure(() => dump(namespace)));
  afterAll(() => namespace.remove());
  return namespace;
}

/** Like `sharedNamespace`, but called inside a test, for that test alone. */
export async function ownNamespace(prefix: string, options: Options = {}): Promise<Namespace> {
  const namespace = Namespace.fresh(prefix);
  reportOnFailure(() => dump(namespace));
  defer(() => namespace.remove());
  await open(namespace, options);
  return namespace;
}
