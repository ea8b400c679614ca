/** The HTTP agents that the SDKs use. They follow the proxy variables, and limit what an SDK reads into memory. */
import { type ClientRequest, Agent as HttpAgent, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { BlockList, isIP } from "node:net";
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

/** Rewrites the proxy variables so that Node.js reads them as Go programs such as kubectl do. */
export function proxyVariables(environment: NodeJS.ProcessEnv, endpoint: string | undefined): NodeJS.ProcessEnv {
  const variables = { ...environment };
  // Without a scheme, Node.js would ignore the proxy and connect directly.
  for (const name of ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"]) {
    if (variables[name] && !variables[name].includes("://")) variables[name] = `http://${variables[name]}`;
  }
  const url = URL.parse(endpoint ?? "");
  const entries = (variables["no_proxy"] || variables["NO_PROXY"] || "").split(/[\s,]+/).filter(Boolean);
  // Node.js knows no CIDR ranges, and matches subdomains only for an entry that starts with a dot.
  const isExempt = url && entries.some((entry) => covers(entry, url.hostname.replace(/^\[|\]$/g, "")));
  const bypass = isExempt ? "*" : entries.flatMap((entry) => [entry, `.${entry}`]).join();
  return { ...variables, no_proxy: bypass, NO_PROXY: bypass };
}

function covers(entry: string, host: string): boolean {
  const [address = "", prefix] = entry.replace(/[[\]]/g, "").split("/");
  const version = isIP(host);
  const bits = version === 6 ? 128 : 32;
  if (version === 0 || isIP(address) !== version || !/^\d+$/.test(prefix ?? "0") || Number(prefix) > bits) return false;
  const family = version === 6 ? "ipv6" : "ipv4";
  const range = new BlockList();
  range.addSubnet(address, Number(prefix ?? bits), family);
  return range.check(host, family);
}
