/** Works out, from an object and its stored progress alone, which handlers still have to be called. */
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { ChangeContext } from "./contexts.ts";
import { distinct, type Handler } from "./declaration.ts";
import { essenceOf, fromStored } from "./essence.ts";
import { acceptsChange, hasValue, matches } from "./filters.ts";
import { at, diff, type Fields } from "./json.ts";
import { type Entries, entryOf, type Progress } from "./progress.ts";

export interface Situation {
  object: KubeObject;
  essence: Fields;
  /** The stored essence, if the object has been handled before. */
  handled: Fields | undefined;
  progress: Progress;
  /** The progress of the resume handlers, until they have all run for this object in this process. */
  resuming: Entries | undefined;
  holdsFinalizer: boolean;
}

export interface Cause extends Pick<ChangeContext<unknown>, "reason" | "old" | "new" | "diff"> {
  id: string;
  handler: Handler;
}

/** `selected` are the handlers whose filters accept the object, not counting their field filters. */
export function causes(selected: Handler[], situation: Situation): Cause[] {
  const { object, essence, handled, progress, resuming, holdsFinalizer } = situation;
  const ofKind = (...kinds: string[]) => selected.filter(({ kind }) => kinds.includes(kind));
  const unfinished = (kind: string, entries: Entries | undefined) =>
    ofKind(kind).filter((handler) => entries && hasValue(handler, object) && !entryOf(entries, handler.id).done);
  const cause = (handler: Handler, reason: Cause["reason"], stored: unknown): Cause => {
    const [old, now] = [fromStored(stored, essence, object), essence].map((state) => view(handler, state));
    return { id: handler.id, handler, reason, old, new: now, diff: diff(old, now) };
  };

  const resumes = unfinished("resume", resuming).map((handler) => cause(handler, "resume", handled));
  if (object.metadata.deletionTimestamp) {
    const deletes = holdsFinalizer ? unfinished("delete", progress.handlers) : [];
    return distinct([
      ...deletes.map((handler) => cause(handler, "delete", handled)),
      ...resumes.filter(({ handler }) => handler.deleted),
    ]);
  }

  const creating = progress.phase === "create";
  const creates = creating ? unfinished("create", progress.handlers) : [];
  const updates = ofKind("field", ...(creates.length === 0 ? ["update"] : [])).map((handler) => {
    const { seen } = entryOf(progress.handlers, handler.id);
    const first = creating && handler.kind === "field" && seen === undefined;
    return first ? cause(handler, "create", undefined) : cause(handler, "update", seen ?? handled ?? essence);
  });
  return distinct([
    ...creates.map((handler) => cause(handler, "create", undefined)),
    ...updates.filter((update) => update.diff.length > 0 && acceptsChange(update.handler, update.old, update.new)),
    ...resumes,
  ]);
}

/** Whether any handler needs the object's state to be stored. An object that none needs is never written. */
export function isTracked(selected: Handler[], { object, handled }: Situation): boolean {
  return selected.some((handler) => {
    const { kind, field, old, new: now } = handler;
    if (kind !== "create" && kind !== "update" && kind !== "field") return false;
    if (handled || old !== undefined) return true;
    if (now === undefined || !field) return hasValue(handler, object);
    // A field handler fires for a first value too, so it needs no record of the ones before.
    return kind === "update" || matches(now, at(object, field));
  });
}

/** The part of the state that a handler compares. A status or metadata field counts only for handlers that name it. */
function view({ field }: Handler, state: unknown): unknown {
  if (field) return at(state, field);
  return typeof state === "object" && state !== null ? essenceOf(state) : state;
}
