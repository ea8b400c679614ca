// Tests operators as the framework's users do, with its runner.
import { expect, test } from "vitest";
import { z } from "zod";
import { adopt, configMaps, customResource, namespaces } from "../../src/framework/index.ts";
import { runOperator } from "../../src/framework/testing.ts";
import { group } from "./verbs.ts";

const Tree = z.object({
  get branches() {
    return z.array(Tree).optional();
  },
});
const spec = z.object({
  size: z.int().positive().default(1),
  port: z.union([z.int(), z.string()]).optional(),
  owner: z.email().nullable().optional(),
  shape: z
    .discriminatedUnion("is", [z.object({ is: z.literal("dot") }), z.object({ is: z.literal("line") })])
    .optional(),
  extras: z.looseObject({ known: z.boolean().optional() }).optional(),
  tree: Tree.optional(),
});
const parents = customResource({ group, kind: "Parent", schema: z.object({ spec }) });
const patient = { timeout: 60_000 };

test("the generated CRD is accepted, refuses what the schema does, and keeps what it allows", async () => {
  await using run = await runOperator((operator) => operator.on(parents).create(() => "done"), patient);
  const given = {
    port: "http",
    owner: null,
    shape: { is: "dot" },
    extras: { more: 1 },
    tree: { branches: [{ branches: [] }] },
  };

  await expect(run.apply(parents, "a", { spec: { size: 0 } })).rejects.toThrow(/spec.size/);
  await expect(run.apply(parents, "a", { spec: { port: true } })).rejects.toThrow(/spec.port/);
  expect((await run.apply(parents, "a", { spec: given })).spec).toEqual({ ...given, size: 1 });
  await run.until(async () => expect((await run.get(parents, "a")).status).toEqual({ create: "done" }));
});

test("a child handler is retried, sees only its own children, and makes up for changes while it was down", async () => {
  const calls = [];
  let deleted = false;
  const run = await runOperator((operator) => {
    const on = operator.on(parents);
    on.child({ resource: "cm", backoff: 10 }, async ({ body, children, client, retry }) => {
      if (calls.push([retry, ...children.map(({ metadata }) => metadata.name)]) === 1) throw new Error("not yet");
      if (children.length === 0) await client.create(configMaps, adopt(body, {}));
    });
    on.delete(() => void (deleted = true));
  }, patient);
  await using _ = run;

  await run.apply(configMaps, "stranger");
  await run.apply(parents, "a", { spec: {} });
  await run.until(() => expect(calls).toEqual([[0], [1], [0, "a"]]));
  expect(run.logs.filter(({ err }) => err)).toMatchObject([{ level: "warn", err: { message: "not yet" } }]);

  await run.apply(parents, "a", { spec: { size: 2 } });
  await run.apply(configMaps, "stranger", { data: { edited: "yes" } });
  await run.restart(() => run.delete(configMaps, "a"));
  await run.until(() => expect(calls.slice(3).filter((call) => call.length === 1)).toEqual([[0]]));
  await run.until(async () => Boolean(await run.get(configMaps, "a")));

  await run.stop();
  expect([deleted, await run.get(parents, "a")]).toEqual([true, undefined]);
  expect((await run.client.get(namespaces, { name: run.namespace }))?.status.phase).not.toBe("Active");
});

test("a check that never passes fails with its reason and the operator's log", async () => {
  await using run = await runOperator((operator) => operator.log.warn("something is wrong"), { timeout: 100 });
  await expect(run.until(() => expect(1).toBe(2))).rejects.toThrow(/expected 1 to be 2.*warn: something is wrong/s);
});
