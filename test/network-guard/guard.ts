// Importing this file makes Node.js refuse every connection, datagram and DNS query that would leave loopback.
// HTTP, HTTP/2, gRPC, TLS and fetch all connect through net.Socket.
import dgram from "node:dgram";
import dns from "node:dns";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";

/** What was refused. The code under test may swallow the error, so the test runner reads this too. */
export const refusals = [];

function refusal(what) {
  refusals.push(what);
  return new Error(`a unit test may reach only loopback, and tried ${what}`);
}

const loopback = new net.BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

const isLoopback = (host) => host === "localhost" || loopback.check(host, net.isIPv6(host) ? "ipv6" : "ipv4");

/** A caller's own resolver may map any name to loopback. */
const checkedLookup = (lookup) => (name, options, done) =>
  lookup(name, options, (error, found, family) => {
    const addresses = error ? [] : [found].flat().map((each) => each.address ?? each);
    const outside = addresses.find((address) => !isLoopback(address));
    done(outside ? refusal(`to connect to ${name} at ${outside}`) : error, found, family);
  });

/** Wraps a function with the signature of net.Socket's `connect`. */
export const guardedConnect = (connect) =>
  function (...given) {
    // net.connect passes its arguments on as one array.
    const [target, second] = Array.isArray(given[0]) ? given[0] : given;
    const options = typeof target === "object" ? target : { host: typeof second === "string" ? second : undefined };
    const host = options.host || "localhost";
    if (options.path || isLoopback(host)) return connect.apply(this, given);
    if (!options.lookup || net.isIP(host)) throw refusal(`to connect to ${host}`);
    return connect.call(this, { ...options, lookup: checkedLookup(options.lookup) }, second);
  };

/** Wraps a function with the signature of `dns.lookup`, which sends no query for an address. */
export const guardedLookup = (lookup) =>
  function (name, ...rest) {
    if (name && name !== "localhost" && !net.isIP(name)) throw refusal(`to look up ${name}`);
    return lookup.call(this, name, ...rest);
  };

const refusing = (what) => (subject) => {
  throw refusal(`${what} ${String(subject)}`);
};

net.Socket.prototype.connect = guardedConnect(Reflect.get(net.Socket.prototype, "connect"));
dgram.Socket.prototype.send = refusing("to send the datagram");
for (const api of [dns, dns.promises]) {
  api.lookup = guardedLookup(api.lookup);
  const queries = Object.keys(api).filter((name) => /^(resolve|reverse|lookupService)/.test(name));
  for (const name of queries) api[name] = api.Resolver.prototype[name] = refusing("a DNS query for");
}
syncBuiltinESMExports();
