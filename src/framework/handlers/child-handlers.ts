/** Calls an object's child handlers whenever the children that it controls differ from those that they last saw. */
import type { Cache } from "../../runtime/cache.ts";
import type { KubeObject, ObjectRef } from "../../runtime/kube/objects.ts";
import type { Attempts } from "../retry.ts";
import type { Handler } from "./declaration.ts";
import type { HandledObject, Term } from "./handled-object.ts";

const controllerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.find(({ controller }) => controller);

/** The index that a cache of children needs. */
export const byOwner = { owner: (child: KubeObject) => [controllerOf(child)?.uid ?? []].flat() };

/** The object in `owners` that controls `child`, if there is one. */
export function ownerIn(owners: Cache, namespaced: boolean, child: KubeObject): ObjectRef[] {
  const { name = "", uid } = controllerOf(child) ?? {};
  const ref = { name, namespace: namespaced ? child.metadata.namespace : undefined };
  return uid && owners.get(ref)?.metadata.uid === uid ? [ref] : [];
}

interface Progress extends Attempts {
  /** The versions of the children that the handler last finished on. */
  seen?: string;
  retryAt?: number;
}

/** The progress is kept in memory, so a new process calls each handler once, and makes up for changes that it missed. */
export class ChildHandlers {
  readonly #target: HandledObject;
  readonly #progress = new Map<string, Progress>();

  constructor(target: HandledObject) {
    this.#target = target;
  }

  /** Returns the milliseconds until the next retry, if one is due. */
  async advance(handlers: Handler[], term: Term): Promise<number | undefined> {
    const retries: number[] = [];
    for (const handler of handlers) {
      const key = `${handler.id} ${this.#target.scope.children.get(handler)?.kind}`;
      const progress = await this.#call(handler, this.#progress.get(key), term);
      if (progress) this.#progress.set(key, progress);
      if (progress?.retryAt) retries.push(Math.max(0, progress.retryAt - Date.now()));
    }
    return retries.length > 0 ? Math.min(...retries) : undefined;
  }

  async #call(handler: Handler, before: Progress | undefined, term: Term): Promise<Progress | undefined> {
    const { object, scope } = this.#target;
    const children = scope.children.get(handler)?.cache.byIndex("owner", object.metadata.uid ?? "");
    if (!children || term.signal.aborted) return before;
    const seen = String(children.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`).sort());
    if (before && (before.retryAt ? before.retryAt > Date.now() : before.seen === seen)) return before;
    const { failures, started } = before?.retryAt ? before : { failures: 0, started: Date.now() };
    try {
      const extras = { children: structuredClone(children), retry: failures };
      await this.#target.invoke({ handler, term, object, extras });
    } catch (error) {
      if (term.signal.aborted) return before;
      const attempts = { failures: failures + 1, started };
      const verdict = this.#target.reportFailure(handler, error, attempts);
      if (verdict.next === "retry") return { ...attempts, retryAt: Date.now() + verdict.delay };
    }
    return { failures: 0, started, seen };
  }
}
