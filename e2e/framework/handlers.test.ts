import { beforeAll, expect, test } from "vitest";
import { loadKubeConfig, PermanentError, present, TemporaryError } from "../../src/framework/index.ts";
import { loginWith } from "../../src/runtime/kube/config.ts";
import { defer } from "../support/index.ts";
import { finalizer, group, installKind, playground, progress, soon } from "./verbs.ts";

const rbac = "rbac.authorization.k8s.io/v1";

beforeAll(() => installKind("Widget"));

test("an object is created, updated and deleted, with results in status and a logged diff", async () => {
  const { start, applyWidget, handled, gone, namespace } = await playground();
  const calls = [];
  const { said } = await start((operator) => {
    const widgets = operator.on("widgets");
    widgets.create({ id: "make", param: "p" }, ({ body, param, patch, log }) => {
      calls.push(["create", body.metadata.finalizers, param]);
      patch({ status: { phase: "Made" } });
      log.debug("too quiet");
      log.info("made 100%s");
      return { size: body.spec.size };
    });
    widgets.update(({ diff }) => void calls.push(["update", diff]));
    widgets.delete(({ reason }) => void calls.push([reason]));
  });

  await applyWidget("a", { size: 1 });
  expect((await handled("a")).status).toEqual({ phase: "Made", make: { size: 1 } });
  await namespace.patch("widgets", "a/status", { status: { phase: "no change" } });
  await applyWidget("a", { size: 2 });
  await handled("a");
  await namespace.delete("widgets", "a");
  await gone("a");

  expect(calls).toEqual([
    ["create", [finalizer], "p"],
    ["update", [{ op: "change", path: ["spec", "size"], old: 1, new: 2 }]],
    ["delete"],
  ]);
  expect(said(/updated: spec.size 1 -> 2/)).toBe(true);
  await soon(async () =>
    expect(await namespace.events("a")).toMatchObject([{ reason: "Logging", message: "made 100%s" }]),
  );
});

test("a restart repeats no finished handler, merges missed edits, and runs a function registered twice once", async () => {
  const { start, applyWidget, handled, widget } = await playground();
  const calls: string[] = [];
  let broken = true;
  const sync = ({ body, reason, diff }) => void calls.push(`${body.metadata.name} ${reason} ${diff.length}`);
  const declare = (operator) => {
    const widgets = operator.on("widgets");
    widgets.create(sync);
    widgets.update(sync);
    widgets.resume(sync);
    widgets.create({ id: "slow", backoff: 100, labels: { slow: present } }, () => {
      if (broken) throw new Error("not yet");
    });
  };
  const first = await start(declare);
  await applyWidget("edited", { x: 1, y: 1 });
  await applyWidget("quiet");
  await applyWidget("halfway", {}, { labels: { slow: "" } });
  await Promise.all([handled("edited"), handled("quiet")]);
  await soon(async () => expect((await widget("halfway")).metadata.annotations[progress]).toContain("not yet"));
  await first.stop();
  expect(calls.splice(0).sort()).toEqual(["edited create 1", "halfway create 1", "quiet create 1"]);

  await applyWidget("edited", { x: 2, y: 1 });
  await applyWidget("edited", { x: 3, y: 2 });
  broken = false;
  await start(declare);
  await Promise.all([handled("edited"), handled("halfway")]);
  await soon(() => expect(calls.toSorted()).toEqual(["edited update 2", "quiet resume 0"]));
});

test("an edit during an unfinished cycle reaches the handlers that had finished", async () => {
  const { start, applyWidget, handled, widget } = await playground();
  const seen = [];
  await start(
    (operator) => {
      const widgets = operator.on("widgets");
      const picky = ({ body }) => {
        if (body.spec.size % 2 === 1) throw new TemporaryError("odd", { delay: 50 });
      };
      widgets.update({ id: "eager" }, ({ old, new: now }) => void seen.push([old.spec.size, now.spec.size]));
      widgets.create(picky);
      widgets.update(picky);
    },
    { eventLevel: "off" },
  );
  const stuck = () => soon(async () => expect((await widget("a")).metadata.annotations[progress]).toContain("odd"));

  await applyWidget("a", { size: 1 });
  await stuck();
  await applyWidget("a", { size: 2 });
  await handled("a");
  await applyWidget("a", { size: 3 });
  await stuck();
  await applyWidget("a", { size: 2 });
  await soon(() =>
    expect(seen).toEqual([
      [1, 2],
      [2, 3],
      [3, 2],
    ]),
  );
  await handled("a");
});

test("errors are retried or not, as their kind and the options say", async () => {
  const { start, applyWidget, handled, gone, namespace } = await playground();
  const attempts = {};
  await start((operator) => {
    const widgets = operator.on("widgets");
    const failing = (id, options, error, times = Infinity) =>
      widgets.create({ id, backoff: 10, ...options }, ({ retry }) => {
        (attempts[id] ??= []).push(retry);
        if (retry < times) throw error;
      });
    failing("recovers", {}, new Error("x"), 2);
    failing("limited", { retries: 2 }, new Error("x"));
    failing("permanent", {}, new PermanentError("no cure"));
    failing("strict", { errors: "permanent" }, new Error("x"));
    failing("ignored", { errors: "ignored" }, new Error("x"));
    failing("temporary", { errors: "permanent", backoff: 3_600_000 }, new TemporaryError("x", { delay: 10 }), 1);
    failing("late", { timeout: 60_000, backoff: 3_600_000 }, new Error("x"));
    widgets.create({ id: "refused", retries: 1 }, ({ patch }) => patch({ metadata: { labels: { "not a key": "" } } }));
    widgets.delete(() => Promise.reject(new PermanentError("cannot clean up")));
  });

  await applyWidget("a");
  await handled("a");
  expect(attempts).toEqual({
    recovers: [0, 1, 2],
    limited: [0, 1],
    permanent: [0],
    strict: [0],
    ignored: [0],
    temporary: [0, 1],
    late: [0],
  });
  await soon(async () => {
    const warnings = (await namespace.events("a"))
      .filter(({ type }) => type === "Warning")
      .map(({ message }) => message);
    expect(warnings).toContain('handler "permanent" failed and will not be retried: no cure');
    expect(warnings).toContainEqual(expect.stringMatching(/"refused" failed.*not a key/));
  });
  await namespace.delete("widgets", "a");
  await gone("a");
});

test("a handler is not repeated while its progress may not be written", async () => {
  const { namespace, start, applyWidget, handled } = await playground();
  const allow = (verbs) =>
    namespace.apply({
      apiVersion: rbac,
      kind: "Role",
      metadata: { name: "r" },
      rules: [{ apiGroups: [group], resources: ["widgets"], verbs }],
    });
  const binding = { subjects: [{ kind: "User", name: "limited" }], roleRef: { kind: "Role", name: "r" } };
  await namespace.apply({ apiVersion: rbac, kind: "RoleBinding", metadata: { name: "r" }, ...binding });
  await allow(["list", "watch"]);
  const admin = await loginWith(await loadKubeConfig());
  let calls = 0;
  const { lines } = await start((operator) => {
    operator.onLogin(() => ({ ...admin, headers: { ...admin.headers, "Impersonate-User": "limited" } }));
    operator.on("widgets").create(() => {
      calls++;
    });
  });
  await applyWidget("a");
  await soon(() => lines.filter(({ err }) => /cannot patch/.test(err?.message)).length >= 2);
  await allow(["list", "watch", "patch"]);
  await handled("a");
  expect(calls).toBe(1);
});

test("subhandlers keep their own progress, and the parent runs until all have finished", async () => {
  const { start, applyWidget, handled } = await playground();
  const calls = [];
  await start((operator) =>
    operator.on("widgets").create({ id: "parts" }, ({ body, subhandler }) => {
      for (const part of body.spec.parts) {
        subhandler({ id: part, param: part, backoff: 10 }, ({ param, retry }) => {
          calls.push(param);
          if (param === "b" && retry === 0) throw new Error("once more");
          return { retry };
        });
      }
    }),
  );
  await applyWidget("a", { parts: ["a", "b", "c"] });
  expect((await handled("a")).status).toEqual({
    "parts/a": { retry: 0 },
    "parts/b": { retry: 1 },
    "parts/c": { retry: 0 },
  });
  expect(calls).toEqual(["a", "b", "c", "b"]);
});

test("two operators in one process handle one object without taking each other's writes for edits", async () => {
  const { start, applyWidget, widget } = await playground();
  const calls: string[] = [];
  for (const name of ["left", "right"]) {
    const note = ({ reason }) => void calls.push(`${name} ${reason}`);
    await start((operator) => ["create", "update"].forEach((kind) => operator.on("widgets")[kind](note)), { name });
  }
  const bothHandled = (size) =>
    soon(async () => {
      const stored = Object.values((await widget("a")).metadata.annotations).map((text) => JSON.parse(text));
      expect(stored).toEqual(Array(2).fill({ spec: { size }, metadata: { labels: {}, annotations: {} } }));
    });
  for (const size of [1, 2]) {
    await applyWidget("a", { size });
    await bothHandled(size);
  }
  expect(calls.sort()).toEqual(["left create", "left update", "right create", "right update"]);
});

test("only resume handlers marked deleted run for an object that is being deleted", async () => {
  const { start, applyWidget, namespace } = await playground();
  await applyWidget("a", {}, { finalizers: ["example.com/other"] });
  defer(() => namespace.patch("widgets", "a", { metadata: { finalizers: null } }));
  await namespace.delete("widgets", "a");
  const calls = [];
  await start((operator) => {
    const widgets = operator.on("widgets");
    widgets.create(() => void calls.push("create"));
    widgets.delete(() => void calls.push("delete"));
    widgets.resume(() => void calls.push("resume"));
    widgets.resume({ id: "even so", deleted: true }, () => void calls.push("even so"));
  });
  await soon(() => expect(calls).toEqual(["even so"]));
});
