import { readFileSync } from "node:fs";
import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { controllerNames, withOperatorFlags, withTwoDashes } from "../../src/cli/operator/flags.ts";

const command = () =>
  withOperatorFlags(new Command(), controllerNames)
    .exitOverride()
    .configureOutput({ writeErr() {} });
const parse = (line: string) =>
  command()
    .parse(withTwoDashes(line.split(" ").filter(Boolean)), { from: "user" })
    .opts();

afterEach(() => void vi.unstubAllEnvs());

test.for([
  ["", { clusterWide: false, createCrd: true, dryRun: false, requestTimeout: 30_000 }],
  ["-cluster-wide", { clusterWide: true }],
  ["--cluster-wide=true -create-crd=false", { clusterWide: true, createCrd: false }],
  ["-cluster-wide=0 -create-crd=F", { clusterWide: false, createCrd: false }],
  ["-cluster-wide -create-crd", { clusterWide: true, createCrd: true }],
  ["-listen-addr=127.0.0.1:9000", { listenAddr: { host: "127.0.0.1", port: 9000 } }],
  ["-listen-addr :9000", { listenAddr: { host: undefined, port: 9000 } }],
  ["--listen-addr [::]:9000", { listenAddr: { host: "::", port: 9000 } }],
  ["-chaos-level -1 -gc-interval 10m -cluster-wide", { clusterWide: true }],
  ["--request-timeout 5 --workers=2", { requestTimeout: 5000, workers: 2 }],
  ["--request-timeout=1m30s", { requestTimeout: 90_000 }],
  ["--image-registry localhost:5000/a/b/", { imageRegistry: "localhost:5000/a/b" }],
  ["--image-pull-secret a,b --image-pull-secret c", { imagePullSecret: ["a", "b", "c"] }],
  ["--namespaces a,team-* --namespaces !team-b", { namespaces: ["a", "team-*", "!team-b"] }],
  ["--controllers restore,cluster", { controllers: ["cluster", "restore"] }],
] as const)("%j is read", ([line, flags]) => {
  expect(parse(line)).toMatchObject(flags);
});

test.for([
  ["-create-crd=no", "Use true or false"],
  ["-listen-addr 8080", "Use HOST:PORT"],
  ["-listen-addr :70000", "Use HOST:PORT"],
  ["--workers 0", "from 1 to 1024"],
  ["--request-timeout 2h", "from 1ms to 1h"],
  ["--controllers cluster,chaos", "Use some of cluster,backup,restore"],
  ["--namespace a,b", "Use the name of one namespace"],
  ["--image-registry https://registry.example.com", "no scheme"],
  ["--namespaces a,,b", "neither a namespace nor a pattern"],
  ["--namespaces team.*", "neither a namespace nor a pattern"],
  ["--image-registry mirror", "Use a host"],
  ["--image-pull-secret team/pull", "without its namespace"],
  ["-clusterwide", "Did you mean --cluster-wide?"],
] as const)("%j is refused with its cure", ([line, cure]) => {
  expect(() => parse(line)).toThrow(cure);
});

test("--namespace wins over MY_POD_NAMESPACE", () => {
  vi.stubEnv("MY_POD_NAMESPACE", "from-pod");
  expect(parse("")).toMatchObject({ namespace: "from-pod" });
  expect(parse("--namespace chosen")).toMatchObject({ namespace: "chosen" });
});

test("the manual has every flag", () => {
  const manual = readFileSync(new URL("../../docs/flags.md", import.meta.url), "utf8");
  expect(command().options.flatMap(({ long }) => (manual.includes(`\`${long}`) ? [] : long))).toEqual([]);
});
