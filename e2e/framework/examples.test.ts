import fs from "node:fs";
import os from "node:os";
import { afterAll, beforeAll, expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { apiVersion, claimSpec, defer, kubectl } from "../support/index.ts";
import { reportOnFailure } from "../support/scope.ts";
import { bundledCommand } from "./command.ts";
import { freePort, playground, soon } from "./verbs.ts";

let command;
beforeAll(async () => {
  command = await bundledCommand();
});
afterAll(() => command.remove());

function run(args, env) {
  const process = command.run(args, env);
  reportOnFailure(async () => process.output());
  defer(() => process.stop());
  return process;
}

/** A folder with no node_modules in it or above it. */
function folderWith(files) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/my operator #`);
  defer(() => folder.remove());
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${folder.path}/${name}`, text);
  return folder.path;
}

test("the greeter keeps a ConfigMap for each Greeting, in under 40 lines", async () => {
  const { namespace } = await playground();
  const example = inProject("examples/greeter.ts");
  expect(fs.readFileSync(example, "utf8").split("\n").length).toBeLessThan(40);
  const printing = command.start(["crds", example]);
  expect(await printing.exited).toBe(0);
  await kubectl(["apply", "--filename=-"], { input: printing.output() });
  const greeter = run([example, `--namespace=${namespace.name}`]);
  const apply = (spec) =>
    namespace.apply({ apiVersion: "example.com/v1", kind: "Greeting", metadata: { name: "a" }, spec });
  const says = (message) =>
    soon(async () => {
      expect((await namespace.get("configmaps", "a")).data).toEqual({ message });
      expect((await namespace.get("greetings", "a")).status).toEqual({ greet: { message } });
    });

  const { metadata } = await soon(() => apply({ name: "world" }));
  await says("Hello, world!");
  await apply({ name: "world", salutation: "Hi" });
  await says("Hi, world!");
  await namespace.patch("configmaps", "a", { data: { message: "vandalised" } });
  await says("Hi, world!");
  await namespace.delete("configmaps", "a");
  await says("Hi, world!");
  expect((await namespace.get("configmaps", "a")).metadata.ownerReferences).toMatchObject([
    { uid: metadata.uid, controller: true },
  ]);
  await namespace.delete("greetings", "a");
  await soon(async () => !(await namespace.get("greetings", "a")));
  expect(await greeter.stop()).toBe(0);
  expect(greeter.output()).toContain("Goodbye, world");
});

test("the policy flags a failed EtcdBackup, and refuses an EtcdCluster without PVCs", { tags: ["lab"] }, async () => {
  const { namespace } = await playground();
  run([
    inProject("examples/etcd-policy.ts"),
    `--namespace=${namespace.name}`,
    `--webhook-url=https://127.0.0.1:${await freePort()}`,
  ]);

  let attempt = 0;
  await soon(async () =>
    expect(await namespace.applyCluster(`bare-${attempt++}`).catch(String)).toMatch(/must keep their data on PVCs/),
  );
  await namespace.applyCluster("durable", { pod: { persistentVolumeClaimSpec: claimSpec() } });

  const spec = {
    etcdEndpoints: ["http://durable-client:2379"],
    storageType: "S3",
    s3: { path: "bucket/key", awsSecret: "aws" },
  };
  await namespace.apply({ apiVersion, kind: "EtcdBackup", metadata: { name: "nightly" }, spec });
  const failing = async () => (await namespace.list("etcdbackups", "example.com/failing")).length;
  await namespace.patch("etcdbackups", "nightly/status", {
    status: { succeeded: false, Reason: "the bucket is gone" },
  });
  await soon(async () => (await failing()) === 1);
  await soon(async () =>
    expect(await namespace.events("nightly")).toMatchObject([
      { reason: "BackupNeedsAttention", message: "the bucket is gone" },
    ]),
  );
  await namespace.patch("etcdbackups", "nightly/status", { status: { succeeded: true, Reason: null } });
  await soon(async () => (await failing()) === 0);
});

test.for(["SIGTERM", "SIGINT"])(
  "a file anywhere imports its neighbours, and %s stops it with its Lease released",
  async (signal) => {
    const { namespace } = await playground();
    const folder = folderWith({
      "package.json": '{ "type": "commonjs" }',
      "words.ts": 'export const word: string = "neighbourly";',
      "main.ts": `
      import { type Operator, TemporaryError } from "etcd-operator/framework";
      import { z } from "zod";
      import { word } from "./words.ts";
      export const options = { lease: "work" };
      export default (operator: Operator) => {
        let tries = 0;
        operator.onStartup(() => { if (tries++ === 0) throw new TemporaryError("again", { delay: 1 }); });
        operator.onProbe("word", () => z.string().parse(word));
        operator.onCleanup(() => console.log("cleaned up"));
        operator.on("configmaps").event(() => { console.log("busy"); return new Promise(() => setInterval(() => {}, 1000)); });
      };`,
    });
    await namespace.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } });
    const address = `127.0.0.1:${await freePort()}`;
    const operator = run([`${folder}/main.ts`, `--listen-addr=${address}`], {
      MY_POD_NAMESPACE: namespace.name,
      MY_POD_NAME: "pod",
    });
    const holder = async () => (await namespace.get("leases", "work")).spec.holderIdentity;

    await soon(() => operator.output().includes("busy"));
    expect(await holder()).toBe("pod");
    expect(await (await fetch(`http://${address}/healthz`)).json()).toEqual({ word: "neighbourly" });
    expect(await operator.stop(signal)).toBe(0);
    expect(await holder()).toBe("");
    expect(operator.output()).toContain("cleaned up");
  },
);

test.for<[string, string[], RegExp]>([
  ["missing.ts", [], /there is no file .*missing.ts/],
  ["empty.ts", [], /must export a function/],
  ["typo.ts", [], /cannot load .*typo.ts:2/s],
  ["webhook.js", ["--standalone", "--dev"], /--standalone turns peering off/],
  ["webhook.js", [], /pass --webhook-service or --webhook-url/],
])("%s %s is refused with the cause", async ([file, flags, cause]) => {
  const folder = folderWith({
    "empty.ts": "",
    "typo.ts": "\nconst = 1;",
    "webhook.js": '\uFEFFexport default (operator) =>\r\n  operator.on("pods").validate(() => {});\r\n',
  });
  const operator = run([`${folder}/${file}`, ...flags]);
  expect(await operator.exited).toBe(1);
  expect(operator.output()).toMatch(cause);
});
