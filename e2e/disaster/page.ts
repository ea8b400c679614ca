// Follows the manual's section on disasters, by applying its manifest and running its commands.
import assert from "node:assert/strict";
import fs from "node:fs";
import { generateIdentity } from "age-encryption";
import { parse } from "yaml";
import { inProject } from "../../scripts/project.ts";
import type { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { connect } from "../support/etcd.ts";
import { eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";
import { userShell } from "../support/shell.ts";
import { filesIn, logIn, rightsOf } from "../tls/verbs.ts";

type Bucket = Awaited<ReturnType<typeof s3Bucket>>;

/** What is kept outside Kubernetes: the backup's key, and what an application has. */
export interface Kept {
  key: string;
  certificates?: Record<string, string>;
  password: string;
}

/** The text of a page or, for `PAGE: HEADING`, of the section under that second-level heading. */
function textOf(place: string): string {
  const [page, heading] = place.split(": ");
  const text = fs.readFileSync(inProject(page!), "utf8");
  if (!heading) return text;
  const section = text.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
  return section ?? assert.fail(`${page} has no section "${heading}"`);
}

export function blocksOf(place: string, language: string, bucket: Bucket): string[] {
  const text = textOf(place).replaceAll(/team-backups|my-bucket/g, bucket.name);
  return [...text.matchAll(/^( *)```(\w+).*\n([^]*?)^\1```$/gm)].flatMap(([, indent, found, code]) =>
    found === language ? code!.replaceAll(new RegExp(`^${indent}`, "gm"), "") : [],
  );
}

const disaster = "docs/restore.md: After a disaster";
const manifestFor = (bucket: Bucket) => blocksOf(disaster, "yaml", bucket)[0]!;

/** The endpoint is in AWS's `config` file, so the page's commands need no flag for it. */
export const awsFiles = ({ secret, endpoint }: Bucket) => ({
  ...secret,
  config: `${secret.config}endpoint_url = ${endpoint}\ns3 =\n  addressing_style = path\n`,
});

/** Creates the page's cluster and backup, and waits until a write after the first snapshot is stored. */
export async function prepare(ns: Namespace, bucket: Bucket, { tls = true } = {}): Promise<Kept> {
  const [key, password] = [await generateIdentity(), crypto.randomUUID()];
  await ns.applySecret("aws", awsFiles(bucket));
  await ns.applySecret("backup-key", { key });
  await ns.applySecret("app-password", { password });
  const roles = [{ name: "app", permissions: [{ prefix: "/orders/", access: "readwrite" }] }];
  const users = [{ name: "app", passwordSecret: "app-password", roles: ["app"] }];
  const cluster = await ns.applyCluster("shop", {
    size: 1,
    TLS: tls ? { auto: {} } : undefined,
    auth: { roles, users },
  });
  await cluster.condition("Available", "True");

  const backup = await applyBackup(ns, "stream", parse(manifestFor(bucket)).spec);
  await backup.succeeded();
  const { header } = await eventually(async () => {
    using connection = await cluster.connect(undefined, undefined, tls ? "shop-client-tls" : undefined);
    return await (await logIn(connection.client, "app", password)).put("/orders/1");
  });
  await backup.reached(Number(header.revision));
  return { key, password, certificates: tls ? await filesIn(cluster, "client-tls") : undefined };
}

/** Runs the page's commands in a namespace that has only the operator, and then connects as the old application. */
export async function comeBack(ns: Namespace, bucket: Bucket, { key, certificates, password }: Kept): Promise<void> {
  using shell = await userShell(ns);
  const files = { ...awsFiles(bucket), "backup.key": key, "backup.yaml": manifestFor(bucket) };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${shell.folder}/${name}`, text);

  const output = await shell.run(blocksOf(disaster, "sh", bucket).join("\n"));
  assert.match(output, new RegExp(`/shop .* yes +${bucket.name}/shop/stream_v\\d+_`));

  const [ca, cert, privateKey] = ["ca.crt", "tls.crt", "tls.key"].map((name) =>
    Buffer.from(certificates?.[name] ?? ""),
  );
  const tls = certificates && { ca: ca!, cert: cert!, key: privateKey!, serverName: `shop-client.${ns.name}.svc` };
  await eventually(async () => {
    using connection = await connect(await ns.get("services", "shop-client"), tls);
    const app = await logIn(connection.client, "app", password);
    assert.equal(String((await app.get("/orders/1")).kvs[0].value), "app");
    assert.deepEqual(await rightsOf(app, ["/orders/2", "/other"]), { "/orders/2": "rw", "/other": "" });
  });
}

/** Deletes everything but the operator. */
export async function loseEverything(ns: Namespace): Promise<void> {
  await ns.kubectl(["delete", "etcdbackups,etcdclusters", "--all"]);
  await ns.kubectl(["delete", "secrets", "--field-selector=type!=helm.sh/release.v1"]);
  for (const kind of ["services", "pods"])
    await eventually(async () => (await ns.list(kind, "etcd_cluster=shop")).length === 0);
}
