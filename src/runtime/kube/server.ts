/** The HTTP transport to the API server: JSON over reused connections, with a deadline that covers retries too. */
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import type { Credentials, Login } from "./config.ts";
import { ApiError, messageOf } from "./errors.ts";

export interface Call {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  timeout?: number;
}

export interface ServerOptions {
  /** Milliseconds that a call may take. */
  timeout?: number;
  /** The user agent, and so the field manager of every write. */
  name?: string;
  onResponse?: (method: string, code: number) => void;
}

// Idle connections close here before the API server or a load balancer drops them.
const pooling = { keepAlive: true, keepAliveMsecs: 15_000, timeout: 45_000, maxFreeSockets: 32 };
const maxRetries = 10;

export class ApiServer {
  readonly timeout: number;
  readonly name: string;
  readonly #login: Login;
  readonly #onResponse: ServerOptions["onResponse"];
  // An agent pools by certificate, so a rotated one gets new connections.
  readonly #agents = { http: new http.Agent(pooling), https: new https.Agent(pooling) };
  #credentials?: Credentials;
  #loggingIn?: Promise<Credentials>;

  constructor(login: Login, { timeout = 30_000, name = "etcd-operator", onResponse }: ServerOptions = {}) {
    this.#login = login;
    this.#onResponse = onResponse;
    this.timeout = timeout;
    this.name = name;
  }

  request<T>(call: Call): Promise<T> {
    return this.#call(call, async (response) => JSON.parse((await text(response)) || "null") as T);
  }

  /** Passes each line of a streamed response to `receive` as JSON, until the server ends it. */
  stream<T>(call: Call, receive: (line: T) => void): Promise<void> {
    return this.lines(call, (line) => receive(JSON.parse(line) as T));
  }

  /** The same for a response that is text, such as a Pod's log. */
  lines(call: Call, receive: (line: string) => void): Promise<void> {
    return this.#call(call, async (response) => {
      let partial = "";
      for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
        const lines = chunk.split("\n");
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? "";
        for (const line of lines) if (line) receive(line);
      }
    });
  }

  closeIdleConnections(): void {
    for (const { freeSockets } of Object.values(this.#agents)) {
      for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
    }
  }

  async #call<T>(call: Call, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const { method = "GET", path, signal, timeout = this.timeout } = call;
    signal?.throwIfAborted();
    const ended = new AbortController();
    const giveUp = Promise.withResolvers<never>();
    const end = (reason: unknown) => {
      giveUp.reject(reason);
      ended.abort();
    };
    const abort = () => end(signal?.reason);
    const timer = setTimeout(() => {
      // If this connection is dead, the idle ones probably are too.
      this.closeIdleConnections();
      this.#loggingIn = undefined;
      end(new Error(`no answer within ${timeout / 1000} s`));
    }, timeout);
    signal?.addEventListener("abort", abort);
    try {
      return await Promise.race([
        giveUp.promise,
        this.#sendWithRetries(call, ended.signal, Date.now() + timeout).then(read),
      ]);
    } catch (error) {
      if (error instanceof ApiError || signal?.aborted) throw error;
      throw new Error(`${method} ${this.#credentials?.server ?? ""}${path} failed: ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Retries only the requests that the server is known not to have acted on. */
  async #sendWithRetries(call: Call, signal: AbortSignal, deadline: number): Promise<IncomingMessage> {
    for (let retries = 0; ; retries++) {
      const credentials = await this.#currentCredentials();
      const response = await this.#send(call, credentials, signal);
      const code = response.statusCode ?? 0;
      this.#onResponse?.(call.method ?? "GET", code);
      if (code < 300) return response;
      const error = refusal(code, await text(response));
      if (code === 401 && this.#credentials === credentials) this.#credentials = undefined;
      const wait = code === 401 && retries === 0 ? 0 : retryAfter(response);
      if (wait === undefined || retries === maxRetries || Date.now() + wait >= deadline) throw error;
      await delay(wait, undefined, { signal });
    }
  }

  async #currentCredentials(): Promise<Credentials> {
    const known = this.#credentials;
    if (known && (!known.expires || known.expires.getTime() > Date.now())) return known;
    this.#loggingIn ??= Promise.try(this.#login).finally(() => (this.#loggingIn = undefined));
    return (this.#credentials = await this.#loggingIn);
  }

  #send(call: Call, credentials: Credentials, signal: AbortSignal): Promise<IncomingMessage> {
    signal.throwIfAborted();
    const { method = "GET", path, query = {}, body } = call;
    const { server, token, headers, agent, ca, cert, key, servername, rejectUnauthorized, auth } = credentials;
    const url = new URL(server.replace(/\/+$/, "") + path);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const secure = url.protocol === "https:";
    return new Promise((resolve, reject) => {
      const request = (secure ? https : http).request(url, {
        method,
        signal,
        agent: agent ?? (secure ? this.#agents.https : this.#agents.http),
        ...withoutUndefined({ ca, cert, key, servername, rejectUnauthorized, auth }),
        headers: {
          accept: "application/json",
          "user-agent": this.name,
          ...(payload && { "content-type": "application/json", "content-length": payload.length }),
          ...(token && { authorization: `Bearer ${token}` }),
          ...headers,
          ...call.headers,
        },
      });
      let answered = false;
      request.on("response", (response) => {
        answered = true;
        resolve(response);
      });
      request.on("error", (error: NodeJS.ErrnoException) => {
        const closedWhileIdle = request.reusedSocket && !answered && error.code === "ECONNRESET";
        if (closedWhileIdle && method === "GET" && !signal.aborted) resolve(this.#send(call, credentials, signal));
        else reject(error);
      });
      request.end(payload);
    });
  }
}

const withoutUndefined = <T extends object>(options: T) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;

function retryAfter({ statusCode = 0, headers }: IncomingMessage): number | undefined {
  const seconds = Number(headers["retry-after"]);
  if (statusCode === 429) return (seconds >= 0 ? seconds : 1) * 1000;
  return statusCode >= 500 && seconds >= 0 ? seconds * 1000 : undefined;
}

function refusal(code: number, body: string): ApiError {
  try {
    const { reason = "", message } = JSON.parse(body) as { reason?: string; message?: string };
    if (message) return new ApiError(code, reason, message);
  } catch {
    // Proxies answer in plain text or HTML.
  }
  return new ApiError(code, "", `the API server answered ${code}: ${body.trim().slice(0, 200)}`);
}
