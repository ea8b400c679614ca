import { X509Certificate } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { clusterSpec } from "../../src/api/cluster.ts";
import { parseSpec } from "../../src/api/kind.ts";
import { trustedBy } from "../../src/controllers/cluster/manifests/certificates.ts";
import { hasReleaseVariables } from "../../src/controllers/cluster/manifests/environment.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { reconcileCertificates } from "../../src/controllers/cluster/rules/tls/certificates.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { secrets as secretResource } from "../../src/framework/index.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { certificateDates } from "../../src/resources/cluster/tls/read-secrets.ts";
import { now as start, type Scene } from "../cluster/given.ts";
import { summarize } from "../cluster/summarize.ts";
import { Secrets } from "./operator.ts";

const day = 86_400_000;
const auto = (options = {}) => ({ TLS: { auto: options } });

const writesSecrets = (step) =>
  step.kind !== "wait" && (step.subjects ?? step.edits ?? []).every(({ resource }) => resource === secretResource);

/** Takes the steps that write Secrets, and resolves to what is then observed. */
async function settle(secrets: Secrets, scene: Scene, now = start) {
  for (let passes = 0; passes < 20; passes++) {
    const state = await secrets.observe(scene, now);
    const step = plan(state)
      .filter(({ reason, kind }) => reason === "Certifying" || kind === "patch")
      .find(writesSecrets);
    if (!step) return state;
    await secrets.take(step, now);
  }
  throw new Error("the Secrets do not come to rest");
}

/** A cluster whose members run on its first certificates. */
async function running(options = {}, is = "up") {
  const secrets = new Secrets();
  const { tls } = await settle(secrets, { spec: auto(options) });
  const member = { is, annotationKeys: { trusts: trustedBy(tls) } };
  return { secrets, scene: { spec: auto(options), members: { a: member, b: member, c: member } } as Scene };
}

const leafIn = (secrets: Secrets, use: string) => new X509Certificate(secrets.text(`db-${use}-tls`, "tls.crt"));
const authoritiesIn = (secrets: Secrets, use: string) =>
  secrets
    .text(`db-${use}-tls`, "ca.crt")
    .split(/(?=-----BEGIN)/)
    .map((pem) => new X509Certificate(pem));
const trusts = (authorities, leaf) => authorities.some(({ publicKey }) => leaf.verify(publicKey));

test("only the operator's certificate names a user, no member mounts it, and only members can be peers", async () => {
  const secrets = new Secrets();
  const state = await settle(secrets, { spec: auto({ extraSANs: ["etcd.example.com", "10.1.2.3", "fd00::7"] }) });
  expect(state.tls).toMatchObject({ complete: true, problem: undefined });
  const uses = ["peer", "server", "operator", "client"];
  const users = uses.map((use) => /CN=(.*)/.exec(leafIn(secrets, use).subject)?.[1]);
  expect(users).toEqual([undefined, undefined, "root", undefined]);
  expect(uses.filter((use) => trusts(authoritiesIn(secrets, "peer"), leafIn(secrets, use)))).toEqual(["peer"]);
  expect(leafIn(secrets, "client").keyUsage).toEqual(["1.3.6.1.5.5.7.3.2"]);
  const server = leafIn(secrets, "server");
  for (const host of ["db-client", "db-client.ns.svc.cluster.local", "db-a.db.ns.svc", "etcd.example.com"])
    expect(server.checkHost(host), host).toBeDefined();
  for (const address of ["10.1.2.3", "fd00::7", "127.0.0.1"]) expect(server.checkIP(address)).toBe(address);
  expect(JSON.stringify(podOf(state, { name: "db-a" }, "join"))).not.toMatch(/db-operator-tls|db-ca/);
  expect(certificateDates(state.tls).map(({ use }) => use)).toEqual([...uses, "ca"]);
});

test("a Pod that was built for etcd 3.5 lacks the peer setting of 3.6", async () => {
  const secrets = new Secrets();
  const [older, newer] = [
    await settle(secrets, { spec: { ...auto(), version: "3.5.33" } }),
    await settle(secrets, { spec: { ...auto(), version: "3.6.4" } }),
  ];
  const pod = podOf(older, { name: "db-a" }, "join");
  expect([older, newer].map((wanted) => hasReleaseVariables(wanted, pod))).toEqual([true, false]);
});

test("Secrets that are about to be made are not reported as a fault, and no member is made without them", async () => {
  const state = await new Secrets().observe({ spec: auto() }, start);
  const decisions = plan(state);
  expect(decisions.map(summarize)).toEqual([
    "Certifying: newAuthority",
    "Preparing: create Service db",
    "Preparing: create Service db-client",
  ]);
  expect(statusOf(state, decisions.slice(0, 1)).reason).toBeUndefined();
});

test("certificates are renewed at two thirds of their life, or for a new name, and at no other time", async () => {
  const { secrets, scene } = await running();
  const first = secrets.writes;
  await settle(secrets, scene, start + 60 * day - 1000);
  expect(secrets.writes).toBe(first);
  await settle(secrets, scene, start + 60 * day);
  expect(secrets.writes).toBe(first + 4);
  expect(leafIn(secrets, "client").validToDate.getTime()).toBe(start + 150 * day);
  await settle(secrets, { ...scene, spec: auto({ extraSANs: ["more.example.com"] }) }, start + 61 * day);
  expect(secrets.writes).toBe(first + 5);
});

test("after years without the operator the certificates heal under the CA that members trust", async () => {
  const { secrets, scene } = await running({ duration: "2m" }, "silent");
  const [authority] = authoritiesIn(secrets, "server");
  const later = start + 3000 * day;
  expect((await secrets.observe(scene, later)).tls.problem?.reason).toBe("CertificateExpired");
  expect((await settle(secrets, scene, later)).tls.problem).toBeUndefined();
  expect(trusts([authority], leafIn(secrets, "operator"))).toBe(true);
});

test("a Secret of somebody else's is never written, and holds up no other renewal", async () => {
  const { secrets, scene } = await running();
  secrets.delete("db-client-tls");
  secrets.put("db-client-tls", { theirs: "kept" });
  const state = await settle(secrets, scene, start + 70 * day);
  expect(secrets.get("db-client-tls")).toEqual({ metadata: { name: "db-client-tls" }, data: { theirs: btoa("kept") } });
  expect(leafIn(secrets, "server").validToDate.getTime()).toBe(start + 160 * day);
  expect(reconcileCertificates(state)[0]).toMatchObject({ reason: "NameTaken", blocked: true });
});

test("Secrets are retained with the PVCs and taken back unchanged, but an earlier cluster's are not", async () => {
  const { secrets, scene } = await running();
  const owners = () => [...secrets.values()].flatMap(({ metadata }) => metadata.ownerReferences);
  const first = secrets.text("db-client-tls", "ca.crt");
  await settle(secrets, { ...scene, spec: { ...auto(), retainClaims: true } });
  expect(owners()).toEqual([]);
  await settle(secrets, scene);
  expect([owners().length, secrets.text("db-client-tls", "ca.crt")]).toEqual([5, first]);
  for (const owner of owners()) owner.uid = "earlier";
  await settle(secrets, { spec: auto() });
  expect(secrets.text("db-client-tls", "ca.crt")).not.toBe(first);
});

test("with every Secret lost, running members are touched only after an annotation that names the lost CA", async () => {
  const { secrets, scene } = await running({}, "silent");
  secrets.clear();
  const [refusal] = reconcileCertificates(
    await settle(secrets, { ...scene, annotations: { [annotationKeys.resetCa]: "earlier" } }),
  );
  expect([refusal?.reason, secrets.size]).toEqual(["AuthorityLost", 0]);
  const annotations = { [annotationKeys.resetCa]: refusal!.message.split("=").at(-1)! };
  const restart = reconcileCertificates(await settle(secrets, { ...scene, annotations })).at(-1);
  expect(restart.edits.map(({ subresource }) => subresource)).toEqual(Array(3).fill("ephemeralcontainers"));
});

test("the new CA does not issue while a member or a seed may not know it", async () => {
  const { secrets, scene } = await running();
  const asked = { ...scene, annotations: { [annotationKeys.rotateCa]: "1" } };
  const [old] = authoritiesIn(secrets, "server");
  const aware = { annotationKeys: { trusts: trustedBy((await settle(secrets, asked)).tls) } };
  await settle(secrets, { ...asked, members: { ...scene.members, a: aware, b: aware } }, start + 100 * day);
  await settle(
    secrets,
    { ...asked, members: {}, stored: { rebuild: { phase: "Requested" } as never } },
    start + 100 * day,
  );
  expect(trusts([old], leafIn(secrets, "server"))).toBe(true);
  await settle(secrets, { ...asked, members: { a: aware, b: aware, c: aware } }, start + 100 * day);
  expect(trusts([old], leafIn(secrets, "server"))).toBe(false);
});

/** Every 10 s the operator acts or dies, a member may restart, and each kubelet shows Secrets as they were a while ago. */
async function rotate(cause: "asked" | "deleted", lags: number[], deaths: boolean[]) {
  const options = { duration: cause === "asked" ? "2m" : "1h", caOverlap: "2m" };
  const { secrets, scene } = await running(options);
  const files = () => ({
    leaves: Object.fromEntries(["peer", "server", "client"].map((use) => [use, leafIn(secrets, use)])),
    authorities: Object.fromEntries(["peer", "server", "client"].map((use) => [use, authoritiesIn(secrets, use)])),
  });
  const history = [files()];
  const members = Object.entries(scene.members!).map(([id, sketch]) => ({ id, sketch, loaded: history[0]! }));
  if (cause === "deleted") secrets.delete("db-ca");
  const annotations = cause === "asked" ? { [annotationKeys.rotateCa]: "now" } : {};
  secrets.dies = () => deaths.shift() ?? false;
  for (let tick = 1; tick <= 45; tick++) {
    const now = start + tick * 10_000;
    const sketches = Object.fromEntries(members.map(({ id, sketch }) => [id, sketch]));
    const { tls } = await settle(secrets, { ...scene, annotations, members: sketches }, now);
    history.push(files());
    const behind = members.find(({ sketch }) => sketch.annotationKeys!.trusts !== trustedBy(tls));
    if (behind && tick % 3 === 0)
      Object.assign(behind, { sketch: { annotationKeys: { trusts: trustedBy(tls) } }, loaded: files() });

    const [app, ...mounted] = lags.map((lag) => history[Math.max(0, tick - lag)]!);
    const accepts = (authorities, leaf) => trusts(authorities, leaf) && leaf.validToDate.getTime() > now;
    for (const [index, { loaded }] of members.entries()) {
      expect(accepts(app!.authorities.client, mounted[index]!.leaves.server), `app, tick ${tick}`).toBe(true);
      expect(accepts(loaded.authorities.server, app!.leaves.client), `member, tick ${tick}`).toBe(true);
      expect(mounted.every(({ leaves }) => accepts(loaded.authorities.peer, leaves.peer))).toBe(true);
    }
  }
  for (const { loaded } of members) expect(trusts(loaded.authorities.server, history[0]!.leaves.client)).toBe(false);
}

test.each(["asked", "deleted"] as const)(
  "in a rotation (%s) all accept each other throughout, however kubelets lag and writes are lost",
  async (cause) => {
    const lags = fc.array(fc.constantFrom(0, 4, 9), { minLength: 4, maxLength: 4 });
    const property = fc.asyncProperty(lags, fc.array(fc.boolean(), { maxLength: 12 }), (late, deaths) =>
      rotate(cause, late, [...deaths]),
    );
    await fc.assert(property, {
      numRuns: 2,
      examples: [
        [
          [9, 0, 9, 0],
          [true, false, true, false, true],
        ],
      ],
    });
  },
  180_000,
);

test.each([
  [{ auto: { duration: "30s" } }, "must be from 1m to 87600h"],
  [{ auto: { duration: "9999d" } }, "must be from 1m to 87600h"],
  [{ auto: { duration: "soon" } }, "must be a length of time"],
  [{ auto: { extraSANs: ["https://etcd:2379"] } }, "must be a DNS name or an IP address"],
  [{ auto: {}, static: {} }, "either TLS.auto or TLS.static"],
])("%j is refused", (TLS, advice) => {
  expect(parseSpec(clusterSpec, { size: 1, TLS })).toEqual({ ok: false, problem: expect.stringContaining(advice) });
});
