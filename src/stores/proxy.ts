/** Rewrites the proxy variables so that Node.js reads them as Go programs such as kubectl do. */
import { BlockList, isIP } from "node:net";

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
