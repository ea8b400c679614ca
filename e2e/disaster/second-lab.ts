// The second half of the disaster scenario. It starts an empty lab, and has only the file that is its argument.
import fs from "node:fs";
import { runOnKubernetes } from "../support/kubernetes.ts";

const file = process.argv[2]!;
if (!process.env.E2E_IMAGE) await runOnKubernetes([process.execPath, import.meta.filename, file], { nodes: 1 });

// These modules need a running lab when they are loaded.
const { s3Bucket } = await import("../backup/buckets.ts");
const { dump } = await import("../support/dump.ts");
const { Namespace } = await import("../support/namespace.ts");
const { comeBack } = await import("./page.ts");

const { namespace, kept, objects } = JSON.parse(fs.readFileSync(file, "utf8"));
const ns = new Namespace(namespace);
await ns.create();
await ns.installOperator();
const bucket = await s3Bucket(ns);
for (const { key, bytes, metadata } of objects) await bucket.write(key, Buffer.from(bytes, "base64"), metadata);
await comeBack(ns, bucket, kept).catch(async (error: unknown) => {
  console.error(await dump(ns), error);
  process.exit(1);
});
console.log("The old application read its data in the second lab.");
process.exit();
