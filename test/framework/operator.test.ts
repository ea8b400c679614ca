import { once } from "node:events";
import net from "node:net";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { peeringFromFlags, pods, TemporaryError } from "../../src/framework/index.ts";
import { mockServer, pod, storingServer, until } from "./mock-server.ts";

/** Candidates for one Lease, which reconcile one Pod. */
async function leaseServer() {
  const server = await storingServer({ pods: [pod("a", 1)] });
  const { cutOff } = server;
  const history = [];
  async function candidate(name, options = {}) {
    const operator = server.operator({ name, identity: name, leaseDuration: 6000, ...options });
    const reconcile = async (_, signal) => {
      history.push(`${name} starts`);
      signal.addEventListener("abort", () => history.push(`${name} stops`));
    };
    operator.controller({ name: "c", lease: "l", cache: operator.cache(pods), reconcile });
    await operator.start();
    return operator;
  }
  return { cutOff, candidate, shows: (...events) => until(() => expect(history).toEqual(events)) };
}

test("a leader whose calls go unanswered stops before a standby starts, and then campaigns again", async () => {
  const { cutOff, candidate, shows } = await leaseServer();
  await candidate("a");
  await shows("a starts");
  const b = await candidate("b");
  cutOff.add("a");
  await shows("a starts", "a stops", "b starts");
  cutOff.clear();
  await b.stop();
  await shows("a starts", "a stops", "b starts", "b stops", "a starts");
});

test("a released Lease is taken without waiting for it to expire", async () => {
  const { candidate, shows } = await leaseServer();
  const a = await candidate("a", { leaseDuration: 3_600_000 });
  await shows("a starts");
  await candidate("b");
  await a.stop();
  await shows("a starts", "a stops", "b starts");
});

test("a restarted process takes its Lease back at once, and an older process with the same identity stops", async () => {
  const { candidate, shows } = await leaseServer();
  await candidate("a", { leaseDuration: 3_600_000 });
  await shows("a starts");
  await candidate("twin", { identity: "a", leaseDuration: 3_600_000 });
  await shows("a starts", "a stops", "twin starts");
});

test("hooks run before any call, and readiness waits for the caches", async () => {
  const server = await mockServer(() => undefined);
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  const taken = server.operator();
  taken.serve({ host: "127.0.0.1", port });
  await expect(taken.start()).rejects.toThrow(`cannot listen on 127.0.0.1:${port}`);
  await once(probe.close(), "close");

  const operator = server.operator();
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  const callsAtStartup = [];
  let probed = 0;
  operator.cache(pods);
  operator.onStartup(() => callsAtStartup.push(server.calls.length) < 2 && JSON.parse("{"), {
    retries: 2,
    backoff: 20,
  });
  operator.onProbe("count", () => ++probed);
  operator.serve({ host: "127.0.0.1", port });
  const started = operator.start();
  await until(() => expect(server.calls).toHaveLength(1));
  expect(callsAtStartup).toEqual([0, 0]);
  expect((await get("/readyz")).status).toBe(503);
  expect(await Promise.all([1, 2].map(async () => (await get("/healthz")).json()))).toEqual([
    { count: 1 },
    { count: 1 },
  ]);
  server.calls[0].list([], 1);
  await started;
  expect((await get("/readyz")).status).toBe(200);
  expect(await (await get("/metrics")).text()).toContain('tester_api_requests_total{method="GET",code="200"} 1');
  expect(() => operator.cache(pods)).toThrow("before the operator starts");
});

test("a failed startup hook stops the operator, and every cleanup hook still runs", async () => {
  const server = await mockServer(() => undefined);
  const operator = server.operator();
  let cleaned = false;
  operator.cache(pods);
  operator.onStartup(() => Promise.reject(new Error("old CRDs")));
  operator.onCleanup(() => JSON.parse("{"));
  operator.onCleanup(() => (cleaned = true));
  await expect(operator.run()).rejects.toThrow("old CRDs");
  expect([cleaned, server.calls]).toEqual([true, []]);
});

test.for(["a hook's delay", "the first list"])("stopping does not wait for %s", async (stage) => {
  const server = await mockServer(() => undefined);
  const operator = server.operator({ requestTimeout: 3_600_000 });
  let hooked = false;
  operator.cache(pods);
  operator.onStartup(() => {
    hooked = true;
    if (stage === "a hook's delay") throw new TemporaryError("later", { delay: 3_600_000 });
  });
  const running = operator.run();
  await until(() => expect(hooked).toBe(true));
  await operator.stop();
  await expect(running).resolves.toBeUndefined();
});

test("peering flags mean what Kopf's do", () => {
  expect(peeringFromFlags({})).toEqual({});
  expect(peeringFromFlags({}, { optIn: true })).toBeUndefined();
  expect(peeringFromFlags({ priority: 0 }, { optIn: true, clusterWide: true })).toEqual({
    priority: 0,
    clusterWide: true,
  });
  expect(peeringFromFlags({ standalone: true })).toBeUndefined();
  expect(() => peeringFromFlags({ standalone: true, peering: "a" })).toThrow("--standalone turns peering off");
});

test("importing the framework loads only pino and prom-client", async () => {
  const { metafile } = await build({
    entryPoints: ["src/framework/index.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    metafile: true,
    write: false,
  });
  const loaded = new Set(["src/framework/index.ts"]);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement") loaded.add(path);
  }
  expect([...loaded].filter((path) => !/^(node:|src\/(framework|runtime)\/)/.test(path))).toEqual([
    "pino",
    "prom-client",
  ]);
});
