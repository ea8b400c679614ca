/** Serves the health probes for the kubelet and the metrics for Prometheus. */
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Registry } from "prom-client";
import { messageOf } from "./kube/errors.ts";

export interface Address {
  host?: string;
  port: number;
}

export interface Health {
  ready: () => boolean;
  probes: ReadonlyMap<string, () => unknown>;
  registry: Registry;
}

type Answer = [code: number, body: string, contentType?: string];

const probesFreshFor = 10_000;

export function healthServer({ ready, probes, registry }: Health): Server {
  let probed: { at: number; answer: Promise<Answer> } | undefined;
  async function answer(path: string | undefined): Promise<Answer> {
    if (path === "/readyz") return ready() ? [200, "ok\n"] : [503, "not ready: starting or stopping\n"];
    if (path === "/metrics") return [200, await registry.metrics(), registry.contentType];
    if (path !== "/healthz") return [404, "not found; try /healthz, /readyz or /metrics\n"];
    if (!probed || performance.now() - probed.at > probesFreshFor)
      probed = { at: performance.now(), answer: probe(probes) };
    return probed.answer;
  }
  return createServer((request, response) => {
    void answer(request.url?.split("?")[0])
      .catch((error: unknown): Answer => [500, `${messageOf(error)}\n`])
      .then(([code, body, type = "text/plain"]) => response.writeHead(code, { "content-type": type }).end(body));
  });
}

async function probe(probes: Health["probes"]): Promise<Answer> {
  let code = 200;
  const results = [...probes].map(async ([id, check]) => {
    try {
      return [id, await check()] as const;
    } catch (error) {
      code = 500;
      return [id, { error: messageOf(error) }] as const;
    }
  });
  const body = JSON.stringify(Object.fromEntries(await Promise.all(results)));
  return [code, `${body}\n`, "application/json"];
}

/** Returns the port, which the system chooses when asked for 0. */
export async function listen(server: Server, { host, port }: Address): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new Error(`cannot listen on ${host ?? ""}:${port}; choose another address (${messageOf(error)})`);
  }
  const address = server.address();
  return typeof address === "object" && address ? address.port : port;
}

export function close(server: Server): void {
  server.close();
  server.closeAllConnections();
}
