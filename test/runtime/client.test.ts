import fs from "node:fs";
import os from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { issue, loadOrCreateCA } from "../../src/framework/admission/certificates.ts";
import {
  adopt,
  createClient,
  defaultNamespace,
  label,
  loadKubeConfig,
  pods,
  secrets,
} from "../../src/framework/index.ts";
import { mockServer, pod, until } from "../framework/mock-server.ts";

const ref = { namespace: "ns", name: "a" };

function folder() {
  const made = fs.mkdtempDisposableSync(`${os.tmpdir()}/kubeconfig-`);
  onTestFinished(() => made.remove());
  return (name, text?) => {
    if (text !== undefined) fs.writeFileSync(`${made.path}/${name}`, text);
    return `${made.path}/${name}`;
  };
}

test("calls share a connection, and a list reads every page", async () => {
  const server = await mockServer(({ query, list }) =>
    query.continue ? list([pod("b", 2)], 2) : list([pod("a", 1)], 2, { continue: "a b" }),
  );
  const listed = await server.operator().client.list(pods, { namespace: "ns", labelSelector: "a=b&c" });
  expect(listed.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(["Pod a", "Pod b"]);
  expect(server.calls[1].query).toEqual({ labelSelector: "a=b&c", limit: "500", continue: "a b" });
  expect(server.sockets.size).toBe(1);
});

test("Retry-After is obeyed, unless it lies past the deadline", async () => {
  const server = await mockServer(({ json }, count) => {
    if (count === 3) return json(200, pod("a", 1));
    json(count === 2 ? 503 : 429, { message: "slow down" }, { "retry-after": count < 3 ? "0" : "3600" });
  });
  const { client } = server.operator();
  expect(await client.create(pods, pod("a", 1))).toEqual(pod("a", 1));
  await expect(client.get(pods, ref)).rejects.toMatchObject({ code: 429, message: "slow down" });
  expect(server.calls).toHaveLength(4);
});

test("a read is sent again when a reused connection is reset, and a write never is", async () => {
  const server = await mockServer(({ json, request }, count) =>
    count % 2 === 0 ? request.socket.resetAndDestroy() : json(200, pod("a", 1)),
  );
  const { client } = server.operator();
  await client.get(pods, ref);
  expect(await client.get(pods, ref)).toEqual(pod("a", 1));
  await expect(client.create(pods, pod("a", 1))).rejects.toThrow(/POST .*\/pods failed: .*ECONNRESET/);
  expect(server.calls.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "POST"]);
});

test.for(["no answer", "half an answer"])("%s ends at the deadline", async (fault) => {
  const server = await mockServer(({ response }) => fault === "no answer" || response.write("{"));
  await expect(server.operator({ requestTimeout: 100 }).client.get(pods, ref)).rejects.toThrow(
    /pods\/a failed: no answer within 0.1 s/,
  );
});

test("a proxy's page becomes an error with its code", async () => {
  const server = await mockServer(({ response }) => response.writeHead(502).end("<h1>Bad Gateway</h1>"));
  await expect(server.operator().client.get(pods, ref)).rejects.toMatchObject({
    code: 502,
    message: expect.stringContaining("Bad Gateway"),
  });
});

test("a signal aborts calls in flight and refuses new ones", async () => {
  const server = await mockServer(() => undefined);
  const lease = new AbortController();
  const client = server.operator().client.withSignal(lease.signal);
  const inFlight = client.get(pods, ref);
  await until(() => expect(server.calls).toHaveLength(1));
  lease.abort(new Error("lost"));
  await expect(inFlight).rejects.toThrow("lost");
  await expect(client.delete(pods, pod("a", 1))).rejects.toThrow("lost");
  expect(server.calls).toHaveLength(1);
});

test("a name cannot address another path or a whole collection", async () => {
  const server = await mockServer(({ json }) => json(404, { message: "not found" }));
  const { client } = server.operator();
  for (const name of ["", "..", "../../other/secrets/a"]) {
    await expect(client.get(secrets, { namespace: "ns", name })).rejects.toThrow("is not a Kubernetes name");
  }
  await expect(client.get(secrets, { name: "a" })).rejects.toThrow("needs a namespace");
  await client.get(secrets, { namespace: "ns", name: "a?b#c" });
  expect(server.calls.map(({ path }) => path)).toEqual(["/api/v1/namespaces/ns/secrets/a%3Fb%23c"]);
});

test("rotated tokens and certificates are picked up", async () => {
  const newCA = () => loadOrCreateCA({ get: async () => undefined, create: async () => undefined }, ref);
  const ca = await newCA();
  const tls = { ...(await issue(ca, "127.0.0.1")), requestCert: true, rejectUnauthorized: false };
  const server = await mockServer(
    ({ json, request }) =>
      json(200, [request.headers.authorization, request.socket.getPeerCertificate().subjectaltname]),
    tls,
  );
  const file = folder();
  const rotate = async (name) => {
    const { cert, key } = await issue(ca, name);
    for (const [part, text] of Object.entries({ cert, key, token: name })) file(part, text);
  };
  const config = {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: server.url, "certificate-authority": file("ca", ca.cert) } }],
    users: [
      {
        name: "u",
        user: {
          "client-certificate": "cert",
          "client-key": "key",
          "auth-provider": { config: { tokenFile: file("token") } },
        },
      },
    ],
  };
  await rotate("old");
  const client = createClient(await loadKubeConfig({ path: file("config", JSON.stringify(config)) }));
  expect(await client.get(pods, ref)).toEqual(["Bearer old", "DNS:old"]);

  await rotate("new");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 120_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await client.get(pods, ref)).toEqual(["Bearer new", "DNS:new"]);
});

test("a kubeconfig reads with a BOM and CRLF, and its faults are named without quoting it", async () => {
  const file = folder();
  const lines = [
    "\uFEFFcurrent-context: a",
    "contexts: [{ name: a, context: { cluster: c, user: u, namespace: db } }]",
    "clusters: [{ name: c, cluster: { server: 'https://127.0.0.1:1' } }]",
  ];
  const path = file("config", lines.join("\r\n"));
  expect(defaultNamespace(await loadKubeConfig({ path }))).toBe("db");
  await expect(loadKubeConfig({ path, context: "b" })).rejects.toThrow(/context "b"; pass --context with one of: a/);
  await expect(loadKubeConfig({ path: file("missing") })).rejects.toThrow(
    /cannot read the kubeconfig .*missing: ENOENT/,
  );
  const problem = await loadKubeConfig({ path: file("bad", "token: hunter2\n  [x: y") }).catch(String);
  expect(problem).toMatch(/cannot read the kubeconfig/);
  expect(problem).not.toContain("hunter2");
});

test("a child takes its owner's name, namespace and labels, down to nested templates", () => {
  const owner = { apiVersion: "a/v1", kind: "A", ...pod("a", 1, { labels: { app: "a", tier: "owner" } }) };
  const cronJob = {
    metadata: { labels: { tier: "own" } },
    spec: { jobTemplate: { spec: { template: { spec: {} } } } },
  };
  const child = adopt(owner, adopt(owner, cronJob));
  expect(child.metadata).toMatchObject({
    ...ref,
    labels: { app: "a", tier: "own" },
    ownerReferences: [{ uid: "a", controller: true }],
  });
  expect(child.spec.jobTemplate.spec.template.metadata.labels).toEqual(owner.metadata.labels);
  expect(label({}, { a: "b" })).toEqual({ metadata: { labels: { a: "b" } } });
  expect(cronJob.metadata).toEqual({ labels: { tier: "own" } });
  expect(() => adopt(owner, { metadata: { namespace: "other" } })).toThrow('owners work only within "ns"');
  expect(() => adopt({ ...owner, ...pod("b", 1) }, child)).toThrow('A "a" controls already');
});
