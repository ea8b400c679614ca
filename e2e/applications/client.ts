import type { Json } from "../lab/api.ts";
import type { Call, grpc, Transport } from "./transports.ts";
import type { Files } from "./verbs.ts";

const needsLogin = /invalid auth token|revision of auth store is old|user name is empty/;

/** A client of etcd that logs in again when its token is refused, as Go's does, and retries nothing else. */
export class Client implements Disposable {
  logins = 0;

  private readonly transport: Transport;
  private readonly files: Files;
  private token: Promise<string> | undefined;

  private constructor(transport: Transport, files: Files) {
    this.transport = transport;
    this.files = files;
  }

  static async open(over: typeof grpc, files: Files, timeout = 10_000): Promise<Client> {
    return new Client(await over(files, timeout), files);
  }

  put(key: string): Promise<Json> {
    return this.send("put", { key: Buffer.from(key), value: Buffer.from("value") });
  }

  async has(key: string): Promise<boolean> {
    return Number((await this.send("range", { key: Buffer.from(key) })).count) > 0;
  }

  async send(call: Call, request: object): Promise<Json> {
    const token = this.logIn();
    try {
      return await this.transport.send(call, request, await token);
    } catch (error) {
      if (!this.forgets(token, error)) throw error;
      return this.transport.send(call, request, await this.logIn());
    }
  }

  async *stream(call: Call, request: object, signal: AbortSignal): AsyncIterable<Json> {
    const token = this.logIn();
    try {
      for await (const answer of this.transport.stream(call, request, signal, await token)) {
        if (answer.canceled) throw new Error(answer.cancel_reason);
        yield answer;
      }
    } catch (error) {
      this.forgets(token, error);
      throw error;
    }
  }

  [Symbol.dispose](): void {
    this.transport[Symbol.dispose]();
  }

  private logIn(): Promise<string> | undefined {
    const { username: name, password } = this.files;
    if (this.token || !password) return this.token;
    this.logins++;
    this.token = this.transport.send("authenticate", { name, password }).then(({ token }) => token);
    this.token.catch(() => (this.token = undefined));
    return this.token;
  }

  private forgets(token: Promise<string> | undefined, error: unknown): boolean {
    if (!token || !needsLogin.test(String(error))) return false;
    if (this.token === token) this.token = undefined;
    return true;
  }
}
