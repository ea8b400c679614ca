// Connects the operator's code to the model instead of the network and the clock. It does so inside the libraries,
// so that the operator needs no hooks for it. Outside `inSandbox`, everything works as usual.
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
syncBuiltinESMExports();
