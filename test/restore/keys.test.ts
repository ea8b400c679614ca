import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { KeyPolicy } from "../../src/api/restore.ts";
import { keyJobs } from "../../src/controllers/restore/keys/jobs.ts";
import { helperPod } from "../../src/resources/helper-pods/operator-command.ts";
import { decide, pairsOf } from "../../src/snapshots/keys/compare.ts";
import { matcherOf, rangesOf } from "../../src/snapshots/keys/selection.ts";

const stored = (value: string, lease = 0n, key = "k") => ({
  key: Buffer.from(key),
  value: Buffer.from(value),
  lease,
  createRevision: 1,
  modRevision: 1,
  version: 1,
});
type Stored = ReturnType<typeof stored>;
const [alive, ended] = [1n, 2n];
const exact: KeyPolicy = { mode: "Exact" };

test.for<[string, KeyPolicy, Stored | undefined, Stored | undefined, string | undefined, bigint?]>([
  ["a missing key is created", {}, undefined, stored("old"), "created", 0n],
  ["a newer value is kept", {}, stored("new"), stored("old"), "kept"],
  ["a newer key is kept", {}, stored("new"), undefined, undefined],
  ["Exact overwrites a newer value", exact, stored("new"), stored("old"), "updated"],
  ["Exact deletes a newer key", exact, stored("new"), undefined, "deleted"],
  ["Exact does not write an equal key", exact, stored("old"), stored("old"), "unchanged"],
  ["Exact puts back a lease", exact, stored("old"), stored("old", alive), "updated", alive],
  ["a key keeps a lease that is alive", {}, undefined, stored("old", alive), "created", alive],
  ["a key whose lease has ended is left out", {}, undefined, stored("old", ended), undefined],
  ["Exact leaves a lock with its new holder", exact, stored("new", alive), stored("old", ended), undefined],
  ["Detach drops a lease that has ended", { endedLeases: "Detach" }, undefined, stored("old", ended), "created", 0n],
])("%s", async ([, policy, before, after, outcome, lease]) => {
  const decision = await decide({ key: Buffer.from("k"), before, after }, policy, async (id) => id === alive);
  expect(decision.outcome).toBe(outcome);
  expect(Boolean(decision.leaseEnded)).toBe(after?.lease === ended);
  if (lease !== undefined) expect(decision.after?.lease).toBe(lease);
});

const text = fc.string({ unit: fc.constantFrom("a", "b", "/", "\0", "\x7f", "é", "\u{10ffff}"), maxLength: 3 });
const key = text.filter(Boolean);

test("the ranges hold exactly the selected keys, each once", async () => {
  await fc.assert(
    fc.property(fc.array(text, { maxLength: 4 }), fc.array(key), key, (prefixes, names, candidate) => {
      const bytes = Buffer.from(candidate).toString("latin1");
      const holding = rangesOf({ prefixes, names }).filter(({ start, end }) => start <= bytes && bytes < end);
      const isSelected = names.includes(candidate) || prefixes.some((prefix) => candidate.startsWith(prefix));
      expect(holding).toHaveLength(isSelected ? 1 : 0);
      expect(matcherOf({ prefixes, names })(bytes)).toBe(isSelected);
    }),
    { numRuns: 2000 },
  );
});

test.for([
  ["/registry/*/shop/*", "/registry/pods/shop/web", true],
  ["/registry/*/shop/*", "/registry/services/specs/shop/web", true],
  ["/registry/*/shop/*", "/registry/pods/shopping/web", false],
  ["/registry/*/shop/*", "/registry/namespaces/shop", false],
  ["/a", "/a/b", false],
  ["a*a", "a", false],
  ["/a.?", "/abc", false],
  ["/a\\*", "/a*", true],
  ["/a\\*", "/ab", false],
  ["/a\\\\*", "/a\\b", true],
  ["*", "", false],
  [`${"*a".repeat(200)}*b*`, "a".repeat(4000), false],
] as const)("pattern %# matches a whole key or none of it", ([pattern, candidate, isSelected]) => {
  expect(matcherOf({ patterns: [pattern] })(candidate)).toBe(isSelected);
});

test("a pattern matches what its regular expression would, and its range holds every match", async () => {
  const word = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 6 });
  await fc.assert(
    fc.property(word("a", "é", "*"), word("a", "é"), (pattern, candidate) => {
      const [selection, bytes] = [{ patterns: [pattern] }, Buffer.from(candidate).toString("latin1")];
      const isSelected = new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(candidate);
      expect(matcherOf(selection)(bytes)).toBe(isSelected);
      if (isSelected) expect(rangesOf(selection).some(({ start, end }) => start <= bytes && bytes < end)).toBe(true);
    }),
    { numRuns: 2000 },
  );
});

test("each key of two sets is paired once, in order", async () => {
  const set = (keys: string[]) => keys.map((name) => stored("", 0n, name));
  const pairs = await Array.fromAsync(pairsOf(set(["a", "c", "e"]), set(["b", "c", "d", "f"])));
  const shown = pairs.map(({ key, before, after }) => `${before ? "-" : ""}${after ? "+" : ""}${String(key)}`);
  expect(shown).toEqual(["-a", "+b", "-+c", "+d", "-e", "+f"]);
});

test("a helper Pod runs under OpenShift's IDs, has no token, and keeps its port out of a mesh", () => {
  const owner = { metadata: { name: "undo", namespace: "shop", uid: "12345678-0" } };
  const helper = { role: "key-restore" as const, owner, image: "operator", args: [], volumes: {}, listens: true };
  expect(helperPod(helper, "undo", { user: 7000, group: 8000 })).toMatchObject({
    metadata: { annotations: { "traffic.sidecar.istio.io/excludeInboundPorts": "2382" } },
    spec: { automountServiceAccountToken: false, securityContext: { runAsUser: 7000, fsGroup: 8000 } },
  });
});

test("a restore of keys starts no Pod under a service account that the installer has not allowed", () => {
  const jobs = keyJobs({ storage: {}, operatorImage: "operator", tenantLimits: { serviceAccounts: [] } }, () => {});
  const cluster = { spec: { ok: true, value: { size: 1, pod: { serviceAccountName: "admin" } } } };
  const restore = { metadata: { name: "undo", namespace: "shop", uid: "1" } };
  const report = jobs.advance({}, restore, cluster, { position: 0 }, new AbortController().signal);
  expect(report).toMatchObject({ phase: "Failed", message: expect.stringContaining("serviceAccountName") });
});
