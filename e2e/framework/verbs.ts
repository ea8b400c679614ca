// Helpers that run operators inside the test process, each in its own namespace.
import { pino } from "pino";
import { loadKubeConfig, Operator, type OperatorOptions } from "../../src/framework/index.ts";
import type { Json } from "../lab/api.ts";
import { defer, ownNamespace } from "../support/index.ts";
import { reportOnFailure } from "../support/scope.ts";
import { freePort, group, installKind, soon } from "./widgets.ts";

export { freePort, group, installKind, soon };
export const finalizer = "tester.handlers.local/finalizer";
export const lastHandled = "tester.handlers.local/last-handled";
export const progress = "tester.handlers.local/progress";

/** A namespace for one test. */
export async function playground() {
  const namespace = await ownNamespace("fw", { operator: false });
  const widget = (name: string): Promise<Json> => namespace.get("widgets", name);
  return {
    namespace,
    widget,
    applyWidget: (name: string, spec: object = {}, metadata: object = {}) =>
      namespace.apply({ apiVersion: `${group}/v1`, kind: "Widget", metadata: { name, ...metadata }, spec }),
    /** Waits until every change handler has finished with the widget's present spec. */
    handled: (name: string) =>
      soon(async () => {
        const object = await widget(name);
        const { [lastHandled]: stored = "{}", [progress]: unfinished } = object.metadata.annotations ?? {};
        return !unfinished && JSON.stringify(JSON.parse(stored).spec) === JSON.stringify(object.spec) && object;
      }),
    gone: (name: string) => soon(async () => !(await widget(name))),
    start: (declare: (operator: Operator) => unknown, options: Partial<OperatorOptions> = {}) =>
      startOperator(declare, { namespace: namespace.name, ...options }),
  };
}

let kubeConfig: ReturnType<typeof loadKubeConfig> | undefined;

/** Starts an operator, which is stopped when the test ends. */
export async function startOperator(declare: (operator: Operator) => unknown, options: Partial<OperatorOptions>) {
  const lines: Json[] = [];
  const log = pino({ base: undefined }, { write: (line) => lines.push(JSON.parse(line)) });
  const operator = new Operator({
    name: "tester",
    kubeConfig: await (kubeConfig ??= loadKubeConfig()),
    log,
    ...options,
  });
  reportOnFailure(async () => lines.map((line) => JSON.stringify(line)).join("\n"));
  defer(() => operator.stop());
  declare(operator);
  await operator.start();
  return {
    operator,
    lines,
    stop: () => operator.stop(),
    said: (pattern: RegExp) => lines.some(({ msg }) => pattern.test(msg)),
    async metric(name: string): Promise<number | undefined> {
      return (await operator.registry.getSingleMetric(`tester_${name}`)?.get())?.values[0]?.value;
    },
  };
}
