// A model of the API server: versions, preconditions, patches and graceful deletion. Stored objects never change.
import { ApiError } from "../../src/framework/index.ts";

const namespace = "ns";

const refusal = (code, reason, message = reason) => new ApiError(code, reason, message);
const copy = (value) => JSON.parse(JSON.stringify(value));

function merged(target, patch) {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

function withReplacements(object, operations) {
  const result = copy(object);
  for (const { path, value } of operations) {
    const keys = path.split("/").slice(1);
    keys.slice(0, -1).reduce((parent, key) => parent[key], result)[keys.at(-1)] = value;
  }
  return result;
}

function matcher(selector) {
  const terms = selector ? selector.split(",").map((term) => term.split("=")) : [];
  return ({ metadata: { labels } }) => terms.every(([key, value]) => labels?.[key] === value);
}

export class ApiServer {
  #kinds = new Map();
  #version = 0;
  #clock;

  constructor(clock) {
    this.#clock = clock;
  }

  #of(plural) {
    if (!this.#kinds.has(plural)) this.#kinds.set(plural, new Map());
    return this.#kinds.get(plural);
  }

  get version() {
    return this.#version;
  }

  get(plural, name) {
    return this.#of(plural).get(name);
  }

  list(plural, selector?) {
    return [...this.#of(plural).values()].filter(matcher(selector));
  }

  put(plural, object) {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.#version) } };
    this.#of(plural).set(stored.metadata.name, stored);
    return stored;
  }

  create(plural, body) {
    if (this.get(plural, body.metadata.name)) throw refusal(409, "AlreadyExists");
    const creationTimestamp = new Date(this.#clock()).toISOString();
    const metadata = { namespace, uid: `uid-${this.#version}`, generation: 1, creationTimestamp };
    const status = plural === "persistentvolumeclaims" ? { phase: "Pending" } : undefined;
    return this.put(plural, merged(merged({}, copy(body)), { metadata, status }));
  }

  update(plural, name, change, subresource?) {
    const old = this.get(plural, name);
    if (!old) throw refusal(404, "NotFound");
    const next = copy(change(old));
    if (next.metadata.resourceVersion !== old.metadata.resourceVersion) throw refusal(409, "Conflict");
    if (next.metadata.uid !== old.metadata.uid) throw refusal(422, "Invalid", "metadata.uid: field is immutable");
    if (subresource === "status") return this.put(plural, { ...old, status: next.status });
    if (JSON.stringify(next.spec) !== JSON.stringify(old.spec)) next.metadata.generation++;
    return this.put(plural, { ...next, status: old.status });
  }

  patch(plural, name, patch, subresource?) {
    const change = (old) => (Array.isArray(patch) ? withReplacements(old, patch) : merged(old, patch));
    return this.update(plural, name, change, subresource);
  }

  /** A scheduled Pod waits for its kubelet, and a claim for the Pod that uses it. */
  delete(plural, name, gracePeriodSeconds = 30) {
    const object = this.get(plural, name);
    if (!object || object.metadata.deletionTimestamp) return;
    const lingers = plural === "persistentvolumeclaims" || (plural === "pods" && object.spec.nodeName);
    const deletionTimestamp = new Date(this.#clock() + gracePeriodSeconds * 1000).toISOString();
    if (lingers) this.put(plural, merged(object, { metadata: { deletionTimestamp } }));
    else this.remove(plural, name);
  }

  remove(plural, name) {
    this.#of(plural).delete(name);
    this.#version++;
  }

  /** The operator's client. Every write goes through `write`, which may check it or make it fail. */
  client(write) {
    const client = {
      get: async ({ plural }, { name }) => this.get(plural, name),
      list: async ({ plural }, { labelSelector }) => this.list(plural, labelSelector),
      create: async ({ plural }, body, { dryRun } = {}) => (dryRun ? body : write(() => this.create(plural, body))),
      replace: async ({ plural }, body, { subresource } = {}) =>
        write(() => this.update(plural, body.metadata.name, () => body, subresource)),
      patch: async ({ plural }, { name }, patch, { subresource, dryRun } = {}) => {
        if (patch.spec?.resources && this.get(plural, name)?.spec.storageClassName === "fixed-size")
          throw refusal(403, "Forbidden", "the storageclass must support resize");
        return dryRun ? this.get(plural, name) : write(() => this.patch(plural, name, patch, subresource));
      },
      delete: async ({ plural }, { metadata: { name, uid } }, options = {}) => {
        const object = this.get(plural, name);
        if (object?.metadata.uid === uid)
          write(() => this.delete(plural, name, options.gracePeriodSeconds), { plural, object, ...options });
      },
      withSignal: () => client,
    };
    return client;
  }
}
