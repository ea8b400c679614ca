// Connects the operator's code to the model instead of the network and the clock. It does so inside the libraries,
// so that the operator needs no hooks for it. Outside `inSandbox`, everything works as usual.
import crypto from "node:crypto";
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import { ConnectionPool, Host } from "etcd3/lib/connection-pool.js";
import { etcdClient } from "./etcd-api.ts";

let sandbox;

/** `connection` is what `etcdClient` needs, apart from the address. Only one simulation can run at a time. */
export async function inSandbox(connection, work) {
  const { now } = Date;
  [sandbox, Date.now] = [connection, () => connection.simulation.now];
  try {
    return await work();
  } finally {
    [sandbox, Date.now] = [undefined, now];
  }
}

function replace(owner, name, replacement, applies = () => sandbox) {
  const original = owner[name];
  owner[name] = function (...given) {
    return (applies(this) ? replacement : original).apply(this, given);
  };
}

replace(ConnectionPool.prototype, "buildAuthentication", function () {
  const { rootCertificate: ca, certChain: cert } = this.options.credentials ?? {};
  this.authenticator = { getMetadata: async () => new Map() };
  return { sandbox, tls: ca && { ca, cert } };
});

replace(
  Host.prototype,
  "getServiceClient",
  function () {
    const { sandbox: connection, tls } = this.channelCredentials;
    return (this.modelled ??= etcdClient({ ...connection, at: { address: this.host, tls } }));
  },
  (host) => host.channelCredentials.sandbox,
);

for (const protocol of [http, https]) {
  replace(protocol, "get", () => {
    throw new Error("the model serves no metrics");
  });
}

replace(timers, "setTimeout", (_, value) => timers.setImmediate(value));

// The operator parses and verifies its certificates in every pass, which would take a fifth of the simulation's time.
const parsed = new Map();

function cached(input, parse) {
  const text = Buffer.isBuffer(input) ? input.toString("latin1") : input;
  if (!sandbox || typeof text !== "string") return parse();
  if (parsed.size > 200) parsed.clear();
  return parsed.get(text) ?? parsed.set(text, parse()).get(text);
}

const { createPrivateKey, X509Certificate } = crypto;
const signers = new WeakMap();
crypto.createPrivateKey = (key) => cached(key, () => createPrivateKey(key));
crypto.X509Certificate = new Proxy(X509Certificate, {
  construct: (_, [input]) => cached(input, () => new X509Certificate(input)),
});
const verify = Reflect.get(X509Certificate.prototype, "verify");
X509Certificate.prototype.verify = function (key) {
  if (signers.get(this) !== key && verify.call(this, key)) signers.set(this, key);
  return signers.get(this) === key;
};

syncBuiltinESMExports();
