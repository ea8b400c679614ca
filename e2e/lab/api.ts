// A minimal client of the Kubernetes API. It shares no code with the operator, so a bug there cannot hide itself here.
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { apiPort, controlAddress, readPlan, type Lab } from "./layout.ts";

// oxlint-disable-next-line typescript/no-explicit-any -- scenarios read any field of any kind, and assert on it
export type Json = any;

export class ApiFailure extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export interface Api {
  /** Resolves to the parsed reply, or to its text if it is not JSON. A PATCH is a merge patch by default. */
  request(method: string, path: string, body?: unknown, headers?: http.OutgoingHttpHeaders): Promise<Json>;
  stream(path: string): Promise<http.IncomingMessage>;
}

export function connectApi(transport: typeof http | typeof https, options: https.RequestOptions): Api {
  const agent = new transport.Agent({ keepAlive: true });
  const send = (extra: https.RequestOptions, body?: string) =>
    new Promise<http.IncomingMessage>((resolve, reject) => {
      transport
        .request({ ...options, agent, ...extra }, resolve)
        .on("error", reject)
        .end(body);
    });

  return {
    stream: (path) => send({ path }),
    async request(method, path, body, extraHeaders) {
      const payload = body === undefined ? "" : JSON.stringify(body);
      const headers = {
        ...(options.headers as http.OutgoingHttpHeaders),
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        "content-length": Buffer.byteLength(payload),
        ...extraHeaders,
      };
      const response = await send({ method, path, headers, signal: AbortSignal.timeout(30_000) }, payload);
      const raw = await text(response);
      const reply: Json = response.headers["content-type"]?.includes("json") ? JSON.parse(raw) : raw;
      const code = response.statusCode ?? 0;
      if (code >= 300) throw new ApiFailure(code, `${method} ${path}: ${code} ${reply.message ?? raw}`);
      return reply;
    },
  };
}

/** Works only inside the lab's network. */
export function labApi(lab: Lab): Api {
  return connectApi(https, {
    host: controlAddress,
    port: apiPort,
    ca: fs.readFileSync(lab.file("api.crt")),
    headers: { authorization: `Bearer ${readPlan(lab).token}` },
  });
}

/** For `.catch()`: turns the given HTTP statuses into `undefined`. */
export function tolerate(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiFailure && codes.includes(error.code)) return undefined;
    throw error;
  };
}

/** Watches forever. A new watch begins with every existing object, so restarting it also retries a failed `handle`. */
export async function follow(api: Api, path: string, handle: (object: Json, type: string) => unknown): Promise<never> {
  for (;;) {
    try {
      let pending = "";
      for await (const chunk of (await api.stream(`${path}?watch=true`)).setEncoding("utf8")) {
        const lines = (pending + chunk).split("\n");
        pending = lines.pop() ?? "";
        const changes = lines.map((line) => JSON.parse(line)).filter(({ type }) => type && type !== "ERROR");
        for (const { object, type } of changes) await handle(object, type);
      }
    } catch (error) {
      console.error(error);
    }
    await sleep(500);
  }
}
