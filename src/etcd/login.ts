/**
 * Logs in to etcd with a password. etcd3's own login cannot dial an IP address under TLS, fails while authentication is
 * off, and would log in again for every connection. A login costs etcd a password hash and a Raft entry, and it needs
 * quorum, so tokens are kept for as long as they work.
 */
import type { Etcd3 } from "etcd3";

/** The member runs and demands a login, but cannot check one: it is a learner, or it has no quorum. */
export class LoginUnavailable extends Error {}

const loginTimeout = 2000;
const pauseAfterRefusal = 10_000;
const mostAddresses = 64;

type Authenticate = (request: { name: string; password: string }) => Promise<string>;

export class Login {
  readonly #user: string;
  readonly #passwords: string[];
  /** By member address, because a token does not work on a member that has restarted since. */
  readonly #attempts = new Map<string, { token?: string; time: number }>();
  #accepted: string | undefined;

  /** The passwords are tried in order, as etcd may still have an earlier one. */
  constructor(user: string, passwords: string[]) {
    this.#user = user;
    this.#passwords = [...new Set(passwords)];
  }

  /** What another process needs to log in too. They are not public fields, so that no log shows them. */
  credentials(): [user: string, passwords: string[]] {
    return [this.#user, this.#passwords];
  }

  /** The password with which a member last let the user in, unless authentication has been found off since. */
  acceptedPassword(): string | undefined {
    return this.#accepted;
  }

  /** The kind of token that this member gave. A JWT has three parts, and a simple token has two. */
  tokenKindAt(address: string): "JWT" | "Simple" | undefined {
    const token = this.#attempts.get(address)?.token;
    if (!token) return undefined;
    return token.split(".").length === 3 ? "JWT" : "Simple";
  }

  isLike(other: Login): boolean {
    return JSON.stringify(this.credentials()) === JSON.stringify(other.credentials());
  }

  forget(address: string): void {
    if (this.#attempts.get(address)?.token) this.#attempts.delete(address);
  }

  /** Resolves to undefined if authentication is off, or if every password is wrong. */
  async tokenFor(address: string, authenticate: Authenticate): Promise<string | undefined> {
    const last = this.#attempts.get(address);
    if (last && (last.token || Date.now() - last.time < pauseAfterRefusal)) return last.token;
    if (this.#attempts.size > mostAddresses) this.#attempts.clear();
    for (const password of this.#passwords) {
      try {
        const token = await authenticate({ name: this.#user, password });
        this.#attempts.set(address, { token, time: Date.now() });
        this.#accepted = password;
        return token;
      } catch (error) {
        if (/authentication is not enabled/.test(String(error))) {
          this.#accepted = undefined;
          return undefined;
        }
        if (!/authentication failed/.test(String(error))) throw error;
      }
    }
    this.#attempts.set(address, { time: Date.now() });
    return undefined;
  }
}

type Callback = (error: Error | null, reply: { token: string }) => void;

interface Connection {
  client: { authenticate(request: object, metadata: unknown, options: object, done: Callback): void };
  metadata: { set(key: string, value: string): void };
}

/** The private parts of etcd3 through which every call goes. */
interface Pool {
  withConnection<T>(service: string, call: (connection: Connection) => Promise<T>): Promise<T>;
  authenticator: { invalidateMetadata(): void };
}

const needsNewToken = /invalid auth token|revision of auth store is old|user name is empty|user name not found/;

/** Makes every call on this connection carry a token, and repeats a call once if its token has become invalid. */
export function useLogin(etcd: Etcd3, address: string, login: Login): void {
  const pool = etcd["pool"] as unknown as Pool;
  const withConnection = pool.withConnection.bind(pool);
  const authenticate: Authenticate = (request) =>
    withConnection("Auth", ({ client, metadata }) => {
      const { promise, resolve, reject } = Promise.withResolvers<string>();
      const options = { deadline: Date.now() + loginTimeout };
      client.authenticate(request, metadata, options, (error, reply) => (error ? reject(error) : resolve(reply.token)));
      return promise;
    });

  // etcd3 would otherwise repeat a call with an invalid token for ever.
  pool.authenticator.invalidateMetadata = () => {
    throw new Error("etcdserver: invalid auth token");
  };

  let attempt: Promise<{ token?: string; failure?: unknown }> | undefined;
  async function send<T>(
    service: string,
    call: (connection: Connection) => Promise<T>,
    mayRepeat: boolean,
  ): Promise<T> {
    attempt ??= login.tokenFor(address, authenticate).then(
      (token) => ({ token }),
      (failure: unknown) => ({ failure }),
    );
    // Some calls need no login on some releases, so a failed login does not end the call.
    const { token, failure } = await attempt;
    try {
      return await withConnection(service, (connection) => {
        if (token) connection.metadata.set("token", token);
        return call(connection);
      });
    } catch (error) {
      if (!needsNewToken.test(String(error))) throw error;
      attempt = undefined;
      if (failure) throw new LoginUnavailable("the member cannot check a login", { cause: failure });
      if (!mayRepeat) throw error;
      login.forget(address);
      return send(service, call, false);
    }
  }
  pool.withConnection = (service, call) => send(service, call, true);
}
