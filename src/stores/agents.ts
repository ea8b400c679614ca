/** The HTTP agents that the SDKs use. They follow the proxy variables, and limit what an SDK reads into memory. */
import { type ClientRequest, Agent as HttpAgent, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { proxyVariables } from "./proxy.ts";
import type { StoreConfig } from "./store.ts";

/** A page of 1,000 keys of the greatest length takes about half of this. */
const largestResponse = 4 * 1024 * 1024;

export function agentsFor({ ca, endpoint }: StoreConfig) {
  const options = { keepAlive: true, proxyEnv: proxyVariables(process.env, endpoint) };
  return { httpAgent: limited(new HttpAgent(options)), httpsAgent: limited(new HttpsAgent({ ...options, ca })) };
}

/** The SDKs read every response but a download whole, and none has an option that limits its size. */
function limited<Agent extends HttpAgent>(agent: Agent): Agent {
  const inner = agent as Agent & { addRequest(request: ClientRequest, options: unknown): void };
  const addRequest = inner.addRequest.bind(agent);
  inner.addRequest = (request, options) => {
    request.prependOnceListener("response", (response) => isDownload(request, response) || limit(response));
    addRequest(request, options);
  };
  return agent;
}

const isDownload = ({ method, path }: ClientRequest, { statusCode = 0 }: IncomingMessage) =>
  method === "GET" && statusCode < 300 && !/[?&](list-type|comp|uploads|fields)(=|&|$)/.test(path);

function limit(response: IncomingMessage): void {
  const push = response.push.bind(response);
  let size = 0;
  response.push = (chunk: Buffer | null) => {
    size += chunk?.length ?? 0;
    if (size <= largestResponse) return push(chunk);
    response.destroy(new Error(`its response is larger than ${largestResponse / 1024 ** 2} MiB`));
    return false;
  };
}
