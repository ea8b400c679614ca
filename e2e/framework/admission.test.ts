// The API server calls back to this process, so these need the lab's network.
import { beforeAll, expect, test } from "vitest";
import { AdmissionError, present } from "../../src/framework/index.ts";
import { defer } from "../support/index.ts";
import { freePort, group, installKind, playground, soon } from "./verbs.ts";

beforeAll(() => installKind("Widget"));

async function onLoopback() {
  const port = await freePort();
  return { host: "127.0.0.1", port, url: `https://127.0.0.1:${port}` };
}

test("webhooks deny, warn and mutate, and are removed when their operator stops", { tags: ["lab"] }, async () => {
  const { start, applyWidget, namespace } = await playground();
  const elsewhere = await playground();
  const { stop } = await start(
    (operator) => {
      const widgets = operator.on("widgets");
      widgets.mutate(({ body, operation, patch }) => {
        patch({
          metadata: { annotations: { "example.com/by": operation } },
          spec: { size: body.spec.size ?? 1, legacy: null },
        });
      });
      widgets.validate({ id: "size" }, ({ body, old, warn }) => {
        if (body.spec.size > 9) throw new AdmissionError("at most 9", 422);
        if (body.spec.size < old?.spec.size) throw new Error("it cannot shrink");
        if (body.spec.size % 2 === 0) warn("an even size is a waste");
      });
      widgets.validate({ id: "keep", operations: ["DELETE"], labels: { keep: present } }, ({ user }) => {
        throw new AdmissionError(`${user.username} may not delete it`);
      });
    },
    { admission: await onLoopback() },
  );
  const dryRun = (spec) => {
    const input = JSON.stringify({ apiVersion: `${group}/v1`, kind: "Widget", metadata: { generateName: "w" }, spec });
    return namespace.kubectl(["create", "--dry-run=server", "--warnings-as-errors", "--filename=-"], { input });
  };

  await soon(async () => expect(await dryRun({ size: 10 }).catch(String)).toMatch(/denied the request: at most 9/));
  await expect(dryRun({ size: 2 })).rejects.toThrow(/Warning: an even size is a waste/);
  const mutated = await soon(async () => {
    const object = await applyWidget("a", { legacy: true }, { labels: { keep: "" } });
    return object.spec.size === 1 && object;
  });
  expect(mutated.spec).toEqual({ size: 1 });
  expect(mutated.metadata.annotations).toHaveProperty(["example.com/by"]);
  await expect(applyWidget("a", { size: 10 })).rejects.toMatchObject({ code: 422 });
  await expect(applyWidget("a", { size: 0 })).rejects.toThrow(/500 .*it cannot shrink/);
  await expect(namespace.delete("widgets", "a")).rejects.toThrow(/\w+ may not delete it/);
  expect((await elsewhere.applyWidget("a", { size: 10 })).spec).toEqual({ size: 10 });

  await stop();
  await soon(() => applyWidget("a", { size: 10 }));
});

test(
  "a persistent webhook keeps refusing while its operator is down, and the operator restarts with the same CA",
  { tags: ["lab"] },
  async () => {
    const { start, applyWidget, namespace } = await playground();
    const name = `${namespace.name}.tester.handlers.local`;
    const bundle = async () =>
      (await namespace.get("validatingwebhookconfigurations", name)).webhooks[0].clientConfig.caBundle;
    defer(() => namespace.delete("validatingwebhookconfigurations", name));
    const admission = await onLoopback();
    const refuse = () => Promise.reject(new AdmissionError("no widgets"));
    const run = () => start((operator) => operator.on("widgets").validate({ persistent: true }, refuse), { admission });
    let attempt = 0;
    const refused = (why) => soon(async () => expect(await applyWidget(`w${attempt++}`).catch(String)).toMatch(why));

    const first = await run();
    await refused(/no widgets/);
    const ca = await bundle();
    await first.stop();
    await refused(/failed calling webhook/);
    const second = await run();
    await refused(/no widgets/);
    expect(await bundle()).toBe(ca);

    await second.stop();
    await namespace.patch("secrets", "tester-admission-ca", { data: { "tls.key": btoa("damaged") } });
    await run();
    await refused(/no widgets/);
    expect(await bundle()).not.toBe(ca);
  },
);

test(
  "behind a Service, the certificate carries its name and the webhook outlives the process",
  { tags: ["lab"] },
  async () => {
    const { start, applyWidget, namespace } = await playground();
    const name = `${namespace.name}.tester.handlers.local`;
    defer(() => namespace.delete("validatingwebhookconfigurations", name));
    const spec = { type: "ExternalName", externalName: "localhost" };
    await namespace.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "hooks" }, spec });
    const port = await freePort();
    const admission = { host: "127.0.0.1", port, service: "hooks", servicePort: port };
    const { stop } = await start(
      (operator) => operator.on("widgets").validate(() => Promise.reject(new AdmissionError("no widgets"))),
      { admission },
    );

    let attempt = 0;
    await soon(async () => expect(await applyWidget(`w${attempt++}`).catch(String)).toMatch(/no widgets/));
    await stop();
    expect((await namespace.get("validatingwebhookconfigurations", name)).webhooks).toHaveLength(1);
  },
);

test("with a pattern of namespaces, handlers and webhooks see those and no other", { tags: ["lab"] }, async () => {
  const [home, inside, excluded] = await Promise.all([playground(), playground(), playground()]);
  const namespaces = [`${inside.namespace.name}*`, `${excluded.namespace.name}*`, `!${excluded.namespace.name}`];
  const created = [];
  await home.start(
    (operator) => {
      operator.on("widgets").create(({ body }) => void created.push(body.metadata.namespace));
      operator
        .on("widgets")
        .validate(({ body }) => body.spec.size > 9 && Promise.reject(new AdmissionError("at most 9")));
    },
    { namespaces, admission: await onLoopback() },
  );

  let size = 10;
  await soon(async () => expect(await inside.applyWidget("big", { size: size++ }).catch(String)).toMatch(/at most 9/));
  for (const outside of [home, excluded]) await outside.applyWidget("big", { size });
  await inside.applyWidget("small", { size: 1 });
  await inside.handled("small");
  expect(new Set(created)).toEqual(new Set([inside.namespace.name]));
});
