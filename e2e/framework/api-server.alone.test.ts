import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { defer, kubectl, startApiServer, stopApiServer } from "../support/index.ts";
import { api } from "../support/target.ts";
import { copies } from "./copies.ts";
import { installKind, playground, soon } from "./verbs.ts";

test("a handler that finishes during an API outage is not repeated, and work resumes after it", async () => {
  await installKind("Widget");
  const { start, applyWidget, handled } = await playground();
  const calls = [];
  const outage = Promise.withResolvers();
  const create = async ({ body }) => {
    calls.push(body.metadata.name);
    await outage.promise;
    return "done";
  };
  const { said } = await start((operator) => operator.on("widgets").create(create), {
    lease: "work",
    leaseDuration: 6000,
  });
  await applyWidget("before");
  await soon(() => calls.length === 1);

  await stopApiServer();
  try {
    outage.resolve();
    await soon(() => said(/lost the Lease/));
  } finally {
    await startApiServer();
  }
  await soon(() => applyWidget("after"));
  expect((await handled("before")).status).toEqual({ create: "done" });
  await handled("after");
  expect(calls).toEqual(["before", "after"]);
});

test("a cluster-scoped KopfPeering is the fallback", async () => {
  const file = `--filename=${inProject("crds/peering/kopfpeerings.yaml")}`;
  const current = JSON.parse(await kubectl(["create", "--dry-run=client", "--output=json", file]));
  const install = async (scope) => {
    await kubectl(["delete", file]);
    await kubectl(["create", "--filename=-"], {
      input: JSON.stringify({ ...current, spec: { ...current.spec, scope } }),
    });
  };
  const { copy, atWork } = await copies();
  await copy("low", { peering: {} });
  await atWork("low");

  defer(() => install("Namespaced"));
  await install("Cluster");
  const path = "/apis/kopf.dev/v1/kopfpeerings";
  await soon(() =>
    api.request("POST", path, { apiVersion: "kopf.dev/v1", kind: "KopfPeering", metadata: { name: "default" } }),
  );
  await copy("high", { clusterWide: true, peering: { priority: 1 } });
  await atWork("high");
  await soon(async () => expect((await api.request("GET", `${path}/default`)).status.low.paused).toBe(true));
});
