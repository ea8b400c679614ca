/** Answers an AdmissionReview by running a handler. Any error denies the request. */
import { messageOf } from "../../runtime/kube/errors.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { Resource } from "../../runtime/kube/resources.ts";
import type { AdmissionContext, Operation } from "../handlers/contexts.ts";
import type { Handler } from "../handlers/declaration.ts";
import { hasValue, parsed, SchemaError, selects } from "../handlers/filters.ts";
import { type Host, objectLog } from "../handlers/host.ts";
import { diff, type Fields, merged } from "../handlers/json.ts";

/** Denies a request with an HTTP status code of one's choice. Other errors deny it with 500. */
export class AdmissionError extends Error {
  override name = "AdmissionError";
  readonly code: number;

  constructor(message: string, code = 400) {
    super(message);
    this.code = code;
  }
}

export interface AdmissionRequest {
  uid: string;
  kind: { kind: string };
  resource: { group: string; version: string; resource: string };
  subResource?: string;
  name?: string;
  namespace?: string;
  operation: Operation;
  userInfo: AdmissionContext<unknown>["user"];
  object?: Partial<KubeObject> | null;
  oldObject?: Partial<KubeObject> | null;
  dryRun?: boolean;
}

/** `handlers` are the declarations of one function, of which the first that matches runs. */
export async function review(host: Host, handlers: Handler[], request: AdmissionRequest, signal: AbortSignal) {
  const { uid, name = "", namespace, operation } = request;
  const sent = request.object ?? request.oldObject;
  // A new object may have no name yet, and the options of a CONNECT have no metadata at all.
  const object: KubeObject = { ...sent, metadata: { name, namespace, ...sent?.metadata } };
  const log = objectLog(host, object, "off");
  const warnings: string[] = [];
  let mutated: unknown = sent;
  try {
    const handler = handlers.find(
      (one) => operationsOf(one).includes(operation) && hasValue(one, object) && selects(one, object),
    );
    if (!handler) return { uid, allowed: true };
    const { group, version, resource: plural } = request.resource;
    const resource: Resource = { group, version, plural, kind: request.kind.kind, namespaced: Boolean(namespace) };
    const context: AdmissionContext<KubeObject> = {
      body: parsed(handler.schema, structuredClone(object)),
      old: request.oldObject ?? undefined,
      param: handler.param,
      subresource: request.subResource,
      user: request.userInfo,
      dryRun: request.dryRun ?? false,
      client: host.client.withSignal(signal),
      warn: (message) => void warnings.push(message),
      operation,
      resource,
      signal,
      log,
    };
    const patch = (fields: Fields) => void (mutated = merged(mutated, JSON.parse(JSON.stringify(fields))));
    await handler.run(handler.kind === "mutate" ? { ...context, patch } : context);
    return { uid, allowed: true, warnings, ...(request.object && jsonPatch(sent, mutated)) };
  } catch (error) {
    // An object that does not fit the schema may be older than the schema, and it must remain possible to delete it.
    const deleting = operation === "DELETE" || object.metadata.deletionTimestamp;
    if (error instanceof SchemaError && deleting) return { uid, allowed: true };
    const code = error instanceof AdmissionError ? error.code : error instanceof SchemaError ? 400 : 500;
    if (code === 500) log.error(`denied ${operation}: ${messageOf(error)}`, { err: error });
    else log.info(`denied ${operation}: ${messageOf(error)}`);
    return { uid, allowed: false, warnings, status: { code, message: messageOf(error) } };
  }
}

export const operationsOf = ({ operations = ["CREATE", "UPDATE"] }: Handler): readonly Operation[] => operations;

function jsonPatch(before: unknown, after: unknown) {
  const steps = diff(before, after).map(({ op, path, new: value }) => ({
    op: op === "change" ? "replace" : op,
    path: path.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""),
    value,
  }));
  return steps.length > 0 && { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(steps)).toString("base64") };
}
