// A reader of the manual, who runs its commands as they are printed.
import assert from "node:assert/strict";
import fs from "node:fs";
import { inProject, manifest } from "../../scripts/project.ts";
import { s3Bucket } from "../backup/buckets.ts";
import { awsFiles, blocksOf } from "../disaster/page.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { defer, etcdVersion, operatorImage, ownNamespace } from "../support/index.ts";
import { userShell } from "../support/shell.ts";

/** Gives the reader the checkout's manifests, with the images that the lab has. */
function copyManifests(folder: string): void {
  for (const name of ["crds", "deploy"]) fs.cpSync(inProject(name), `${folder}/${name}`, { recursive: true });
  const plain = `${folder}/deploy/manifests/namespaced.yaml`;
  fs.writeFileSync(plain, fs.readFileSync(plain, "utf8").replace(`etcd-operator:${manifest.version}`, operatorImage));
  const [, repository, tag] = /(.*):(.*)/.exec(operatorImage)!;
  const values = { image: { repository, tag }, defaults: { etcdVersion: etcdVersion() } };
  fs.writeFileSync(`${folder}/lab.yaml`, JSON.stringify(values));
}

/** The reader has a namespace, etcdctl, AWS credentials in their home folder, and a bucket. */
export async function reader(name: string, { operator = true } = {}) {
  const ns = await ownNamespace(name, operator ? {} : { operator });
  const [shell, bucket] = [await userShell(ns), await s3Bucket(ns)];
  defer(() => shell[Symbol.dispose]());
  const write = (file: string, text: string) => fs.writeFileSync(`${shell.folder}/${file}`, text);
  fs.mkdirSync(`${shell.folder}/.aws`);
  for (const [file, text] of Object.entries(awsFiles(bucket))) write(`.aws/${file}`, text);
  fs.symlinkSync(etcdProgram(etcdVersion(), "etcdctl"), `${shell.folder}/bin/etcdctl`);
  copyManifests(shell.folder);

  const find = (page: string, language: string, pattern: RegExp) =>
    blocksOf(page, language, bucket).find((block) => pattern.test(block)) ?? assert.fail(`${page} has no ${pattern}`);
  /** The reader's own values, by the examples that they stand for. */
  const own = new Map<string | RegExp, string>([["deploy/helm/etcd-operator", "$& --values=lab.yaml"]]);
  const adapted = (script: string) =>
    [...own].reduce((text, [example, value]) => text.replaceAll(example, value), script);
  return {
    ns,
    bucket,
    own,
    write,
    shell: shell.run,
    /** Runs the first block of the page, or of `PAGE: HEADING`, that matches each pattern. */
    run(this: void, page: string, ...patterns: RegExp[]) {
      const blocks = patterns.map((pattern) => find(page, "sh", pattern));
      return shell.run(adapted(["export HOME=$PWD", ...blocks].join("\n")));
    },
    apply(this: void, page: string, pattern: RegExp) {
      write("shown.yaml", find(page, "yaml", pattern));
      return shell.run("kubectl apply -f shown.yaml");
    },
  };
}
