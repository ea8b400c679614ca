// Runs before each file of unit tests.
import { devNull } from "node:os";
import { afterAll, afterEach, expect } from "vitest";
import { refusals } from "./guard.ts";

// A proxy on loopback would pass a request on, and kubectl would reach the developer's own cluster.
for (const name of Object.keys(process.env))
  if (/^(https?|all|grpc)_proxy$|^KUBERNETES_SERVICE_/i.test(name)) delete process.env[name];
process.env.KUBECONFIG = devNull;
process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --import=${new URL("guard.ts", import.meta.url).href}`;

for (const after of [afterEach, afterAll])
  after(() => expect(refusals.splice(0), "attempts to leave loopback").toEqual([]));
