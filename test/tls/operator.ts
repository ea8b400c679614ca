// The operator's own reading, rules and steps, over Secrets that are kept in memory.
import { execute } from "../../src/controllers/cluster/execute/execute.ts";
import { readAuthState } from "../../src/controllers/cluster/observe/auth.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { ApiError } from "../../src/framework/index.ts";
import { readTls } from "../../src/resources/cluster/tls/read-secrets.ts";
import { given, type Scene } from "../cluster/given.ts";

const merged = (target, patch) =>
  typeof patch !== "object" || Array.isArray(patch)
    ? patch
    : Object.fromEntries(
        Object.entries({ ...target, ...patch })
          .filter(([, value]) => value !== null)
          .map(([key, value]) => [key, patch[key] === undefined ? target?.[key] : merged(target?.[key], value)]),
      );

export class Secrets extends Map {
  writes = 0;
  /** Says whether the operator dies before a write. */
  dies = () => false;

  put(name: string, files: Record<string, string | Buffer>) {
    const data = Object.entries(files).map(([key, text]) => [key, Buffer.from(text).toString("base64")]);
    this.set(name, { metadata: { name, ...this.get(name)?.metadata }, data: Object.fromEntries(data) });
  }

  text(name: string, key: string) {
    return Buffer.from(this.get(name).data[key], "base64").toString();
  }

  #write(name: string, secret) {
    if (this.dies()) throw new ApiError(409, "Conflict", "the write never came");
    this.writes++;
    return secret ? this.set(name, secret).get(name) : this.delete(name);
  }

  client = {
    get: async (_resource, { name }) => this.get(name),
    create: async (_resource, secret) => this.#write(secret.metadata.name, secret),
    patch: async (_resource, { name }, patch) => this.#write(name, merged(this.get(name), patch)),
    delete: async (_resource, { metadata }) => this.#write(metadata.name, undefined),
  } as never;

  async observe(scene: Scene, now: number) {
    const tls = await readTls(this.client, { name: "db", namespace: "ns", spec: { size: 3, ...scene.spec } }, now);
    return given({ ...scene, readings: { ...scene.readings, tls, now } });
  }

  /** As `observe`, with the member `a` being the etcd at `address`. */
  async observeWith(address: string, scene: Scene) {
    const seen = await this.observe({ members: { a: {} }, ...scene }, Date.now());
    seen.quorum!.answer!.endpoint = { address, tls: { ...seen.tls.operator!.credentials, serverName: "localhost" } };
    return assess({ ...seen, secretEntropy: crypto.randomUUID(), access: await readAuthState(this.client, seen) });
  }

  take(step, now: number) {
    return execute({ client: this.client, now: () => now, remember: () => undefined } as never, step);
  }
}
