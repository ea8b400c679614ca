/** Runs an operator inside a test, against a real API server. It is published as `etcd-operator/testing`. */
import { randomBytes } from "node:crypto";
import { pino } from "pino";
import { createClient, type KubeClient } from "../runtime/kube/client.ts";
import { loadKubeConfig } from "../runtime/kube/config.ts";
import { messageOf } from "../runtime/kube/errors.ts";
import { hasFinalizer } from "../runtime/kube/finalizers.ts";
import type { KubeObject } from "../runtime/kube/objects.ts";
import { customResourceDefinitions, namespaces, type Resource } from "../runtime/kube/resources.ts";
import { poll } from "../runtime/time.ts";
import { finalizerOf } from "./handlers/progress.ts";
import { Operator, type OperatorOptions } from "./operator.ts";

export interface RunnerOptions extends Partial<Omit<OperatorOptions, "log">> {
  /** Milliseconds for which `until` waits; 30 s by default. */
  timeout?: number;
}

export interface LogLine {
  level: "debug" | "info" | "warn" | "error";
  msg: string;
  [field: string]: unknown;
}

export interface Runner extends AsyncDisposable {
  /** The running operator. A restart replaces it. */
  readonly operator: Operator;
  readonly client: KubeClient;
  readonly namespace: string;
  /** Everything that the operator has logged so far. A handler's failure is a line with `err`. */
  readonly logs: LogLine[];
  /** Creates or updates an object in the runner's namespace, by server-side apply. */
  apply<T extends KubeObject>(resource: Resource<T>, name: string, fields?: object): Promise<T>;
  get<T extends KubeObject>(resource: Resource<T>, name: string): Promise<T | undefined>;
  delete(resource: Resource, name: string): Promise<void>;
  /** Calls `check` until it neither throws nor returns `false`. After the timeout, it throws with the operator's log. */
  until<T>(check: () => T | Promise<T>): Promise<Exclude<T, false>>;
  /** Stops the operator, calls `whileDown`, and starts a new one that remembers nothing. */
  restart(whileDown?: () => unknown): Promise<void>;
  /** Stops the operator, and deletes the namespace if the runner created it. */
  stop(): Promise<void>;
}

/**
 * Applies the CRDs of the operator's `customResource`s, and starts it in a new namespace unless `options` name one.
 * `declare` is the default export of the file that `etcd-operator run` takes.
 */
export async function runOperator(
  declare: (operator: Operator) => unknown,
  { name = "operator", timeout = 30_000, ...options }: RunnerOptions = {},
): Promise<Runner> {
  const kubeConfig = options.kubeConfig ?? (await loadKubeConfig());
  const client = createClient(kubeConfig, { name: "operator-test" });
  const namespace = options.namespace ?? `operator-test-${randomBytes(4).toString("hex")}`;
  const logs: LogLine[] = [];
  const log = pino(
    { level: "debug", base: undefined, formatters: { level: (level) => ({ level }) } },
    { write: (line) => void logs.push(JSON.parse(line) as LogLine) },
  );
  const newOperator = () => new Operator({ ...options, name, kubeConfig, namespace, log });
  let operator = newOperator();
  let created = options.namespace ? undefined : await client.create(namespaces, { metadata: { name: namespace } });

  async function until<T>(check: () => T | Promise<T>): Promise<Exclude<T, false>> {
    async function attempt(isLate: boolean) {
      try {
        const value = await check();
        if (value === false) throw new Error("the check returned false");
        return { value: value as Exclude<T, false> };
      } catch (cause) {
        if (!isLate) return undefined;
        const lines = logs.slice(-50).map(({ level, msg }) => `\n  ${level}: ${msg}`);
        throw new Error(
          `gave up after ${timeout / 1000} s: ${messageOf(cause)}\nThe operator's log ends with:${lines.join("")}`,
          { cause },
        );
      }
    }
    return (await poll(attempt, { every: 50, timeout })).value;
  }

  async function start(): Promise<void> {
    await declare(operator);
    for (const resource of operator.customResources) {
      await client.patch(customResourceDefinitions, resource.definition.metadata, resource.definition, {
        type: "apply",
      });
      await until(() => client.list(resource, { namespace }));
    }
    await operator.start();
  }

  /** Throws while the operator has work left. Deleting the namespace would do the same, but seconds later. */
  async function deleteAll(resource: Resource): Promise<void> {
    const held = (await client.list(resource, { namespace })).filter((object) =>
      hasFinalizer(object, finalizerOf(name)),
    );
    for (const object of held) await client.delete(resource, object);
    if (held[0]) throw new Error(`${resource.kind} "${held[0].metadata.name}" still has the operator's finalizer`);
  }

  /** Nothing would remove the operator's finalizers once it has stopped, so it runs until they are gone. */
  async function stop(): Promise<void> {
    const doomed = created;
    created = undefined;
    try {
      if (!doomed) return;
      await client.delete(namespaces, doomed);
      for (const resource of operator.handledResources.filter(({ namespaced }) => namespaced))
        await until(() => deleteAll(resource));
    } finally {
      await operator.stop();
    }
  }

  await start().catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const get = <T extends KubeObject>(resource: Resource<T>, name: string) => client.get(resource, { namespace, name });
  return {
    get operator() {
      return operator;
    },
    client,
    namespace,
    logs,
    get,
    until,
    stop,
    [Symbol.asyncDispose]: stop,
    apply(resource, name, { metadata, ...fields }: { metadata?: object } = {}) {
      return client.patch(
        resource,
        { namespace, name },
        { ...fields, metadata: { ...metadata, name } },
        { type: "apply" },
      );
    },
    async delete(resource, name) {
      const object = await get(resource, name);
      if (object) await client.delete(resource, object);
    },
    async restart(whileDown) {
      await operator.stop();
      try {
        await whileDown?.();
      } finally {
        operator = newOperator();
        await start();
      }
    },
  };
}
