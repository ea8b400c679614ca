import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { absent, configMaps, everything, present, secrets } from "../../src/framework/index.ts";
import { defer } from "../support/index.ts";
import { group, installKind, lastHandled, playground, soon } from "./verbs.ts";

beforeAll(() => installKind("Widget"));

test("an object that no handler matches gets no write and no log, and counts as created once it matches", async () => {
  const { start, applyWidget, handled, widget } = await playground();
  const created = [];
  const { lines } = await start(
    (operator) => {
      const widgets = operator.on("widgets");
      const filters = {
        labels: { team: "a", skip: absent },
        annotations: { note: (text) => text !== "no" },
        when: ({ body }) => body.spec.size > 0,
      };
      widgets.create(
        { ...filters, field: "spec.colour", value: "red" },
        ({ body }) => void created.push(body.metadata.name),
      );
      widgets.delete({ optional: true }, () => undefined);
    },
    { workers: 1 },
  );
  const spec = { size: 1, colour: "red" };
  const labels = { team: "a" };
  const unmatched = [
    await applyWidget("team", spec, { labels: { team: "b" } }),
    await applyWidget("skip", spec, { labels: { ...labels, skip: "" } }),
    await applyWidget("note", spec, { labels, annotations: { note: "no" } }),
    await applyWidget("size", { ...spec, size: 0 }, { labels }),
    await applyWidget("colour", { ...spec, colour: "blue" }, { labels }),
  ];
  await applyWidget("match", spec, { labels });
  expect((await handled("match")).metadata.finalizers).toBeUndefined();

  for (const object of unmatched) expect(await widget(object.metadata.name)).toEqual(object);
  expect(lines.filter(({ object }) => object && !object.endsWith("/match"))).toEqual([]);
  await applyWidget("team", spec, { labels });
  await handled("team");
  expect(created).toEqual(["match", "team"]);
});

test("field handlers see their field alone, in status too, and filter on either side", async () => {
  const { start, applyWidget, handled, namespace } = await playground();
  const calls = [];
  await start((operator) => {
    const widgets = operator.on("widgets");
    const note =
      (name) =>
      ({ old, new: now }) =>
        void calls.push(`${name} ${old} ${now}`);
    widgets.field({ field: "spec.size" }, note("size"));
    widgets.update({ id: "grew", field: "spec.size", old: 1, new: (size) => size > 2 }, note("grew"));
    widgets.field({ field: "status.phase", new: "Failed" }, note("phase"));
    widgets.update({ id: "any" }, () => void calls.push("any"));
  });

  await applyWidget("a", { size: 1 });
  await handled("a");
  await applyWidget("a", { size: 3 });
  await handled("a");
  await namespace.patch("widgets", "a/status", { status: { phase: "Failed" } });
  await soon(() => calls.includes("phase undefined Failed"));
  await applyWidget("a", { other: true });
  await handled("a");
  expect(calls).toEqual([
    "size undefined 1",
    "size 1 3",
    "grew 1 3",
    "any",
    "phase undefined Failed",
    "size 3 undefined",
    "any",
  ]);
});

test("a Secret's data reaches neither annotations nor the log, and its changes are still seen", async () => {
  const { start, namespace } = await playground();
  const paths = [];
  const { lines } = await start((operator) =>
    operator.on(secrets).update(({ diff }) => void paths.push(...diff.map(({ path }) => path.join(".")))),
  );
  const stored = () =>
    soon(async () => (await namespace.get("secrets", "s")).metadata.annotations?.[lastHandled] ?? false);
  const apply = (password) => {
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "s" },
      stringData: { user: "root", password },
    };
    return namespace.kubectl(["apply", "--filename=-"], { input: JSON.stringify(secret) });
  };

  await apply("hunter2");
  const before = await stored();
  await apply("swordfish");
  const after = await soon(async () => (await stored()) !== before && stored());
  expect(paths).toEqual(["data.password"]);
  for (const value of ["hunter2", "swordfish", btoa("hunter2"), btoa("swordfish")]) {
    expect(before + after + JSON.stringify(lines)).not.toContain(value);
  }
});

test("an object too large for an annotation is still handled, once for each change", async () => {
  const { start, namespace } = await playground();
  const calls = [];
  const note = ({ reason, diff }) => void calls.push([reason, ...diff.map(({ path }) => path.join("."))]);
  await start((operator) => {
    operator.on(configMaps).create({ labels: { big: present } }, note);
    operator.on(configMaps).update({ labels: { big: present } }, note);
  });
  const metadata = { name: "big", labels: { big: "" } };
  await namespace.apply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { bulk: "x".repeat(400_000), mode: "a" },
  });
  await soon(async () =>
    expect((await namespace.get("configmaps", "big")).metadata.annotations).toHaveProperty([lastHandled]),
  );
  await namespace.patch("configmaps", "big", { data: { mode: "b" } });
  await soon(() =>
    expect(calls).toEqual([
      ["create", ""],
      ["update", "data.mode"],
    ]),
  );
});

test("an object that does not fit the schema is reported, waits to be fixed, and can be deleted", async () => {
  const { start, applyWidget, handled, gone, namespace } = await playground();
  const sizes = [];
  await start((operator) => {
    const widgets = operator.on("widgets", z.object({ spec: z.object({ size: z.number().default(7) }) }));
    widgets.create(({ body }) => void sizes.push(body.spec.size));
    widgets.delete(() => undefined);
  });
  await applyWidget("a", { size: "large" });
  await soon(async () =>
    expect((await namespace.events("a"))[0].message).toMatch(/fixed: spec.size: .*expected number/),
  );
  await applyWidget("a", { other: true });
  await handled("a");
  expect(sizes).toEqual([7]);
  await applyWidget("a", { size: "large" });
  await namespace.delete("widgets", "a");
  await gone("a");
});

test("resources are selected by any of their names, by category, or all at once", async () => {
  const { start, applyWidget } = await playground();
  const selectors = {
    version: { group, version: "v1" },
    kind: { kind: "Widget" },
    plural: { plural: "widgets" },
    singular: { singular: "widget" },
    short: { shortName: "widx" },
    category: { category: "toys" },
    kubectl: `widgets.v1.${group}`,
    everything,
  };
  const seen = new Set();
  await applyWidget("a");
  await start((operator) => {
    for (const [id, selector] of Object.entries(selectors)) {
      operator.on(selector).event({ id }, ({ body }) => void seen.add(`${id} ${body.kind}`));
    }
  });
  await soon(() =>
    expect([...seen]).toEqual(
      expect.arrayContaining([...Object.keys(selectors).map((id) => `${id} Widget`), "everything ServiceAccount"]),
    ),
  );
  expect([...seen].filter((line) => !/Widget$|^everything/.test(line))).toEqual([]);
});

test("handlers start once their CRD is installed, and results reach a status that is not a subresource", async () => {
  const { start, namespace } = await playground();
  const { said } = await start((operator) => operator.on({ group, kind: "Latecomer" }).create(() => "welcome"));
  expect(said(/no resource matches .*Latecomer/)).toBe(true);
  defer(() => namespace.delete("customresourcedefinitions", `latecomers.${group}`));
  await installKind("Latecomer", { subresources: {} });
  await namespace.apply({ apiVersion: `${group}/v1`, kind: "Latecomer", metadata: { name: "a" } });
  await soon(async () => expect((await namespace.get("latecomers", "a")).status).toEqual({ create: "welcome" }));
});
