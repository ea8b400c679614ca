// @module-tag long
import { expect, test } from "vitest";
import { atRest, namesOf } from "../cluster/verbs.ts";
import { etcdVersion, eventually, ownNamespace, sharedNamespace, staticTls } from "../support/index.ts";
import { createOldCluster } from "../takeover/coreos.ts";
import { pluginIn } from "./verbs.ts";

const ns = sharedNamespace("ctl", { labels: { "pod-security.kubernetes.io/enforce": "restricted" } });
const etcd = pluginIn(ns);

test("ctl and status work on a CoreOS Pod of etcd 3.2 with TLS, which has no plain metrics port", async () => {
  const home = await ownNamespace("coreos", { operator: false });
  const TLS = await staticTls(home, "old");
  const cluster = await createOldCluster(home, "old", { size: 1, version: etcdVersion("3.2"), TLS });
  await home.installOperator();
  await cluster.condition("Progressing", "False", /Settled/);
  await cluster.condition("LegacyPods", "True");
  await cluster.write("fruit", "apple");

  expect((await etcd.succeeds(`ctl old -n ${home.name} -- get fruit --print-value-only`)).stdout).toBe("apple\n");
  const { members, warnings } = await etcd.json(`status old -n ${home.name}`);
  expect(warnings).toEqual([]);
  expect(members).toMatchObject([{ lag: 0, sizeBytes: expect.any(Number) }]);
  expect((await etcd.onTerminal(`status old -n ${home.name}`)).stdout).toContain("\u001b[32myes");
});

test.for(["auto", "static"])(
  "with auth and TLS.%s, ctl logs in by password and leaves nothing behind",
  async (name) => {
    await ns.applySecret("app", { password: "\uFEFFs3cret $(x): y\r\n" });
    const auth = {
      users: [{ name: "app", passwordSecret: "app", roles: ["app"] }],
      roles: [{ name: "app", permissions: [{ prefix: "app/", access: "readwrite" }] }],
    };
    const TLS = name === "auto" ? { auto: {} } : await staticTls(ns, name);
    const cluster = await ns.applyCluster(name, { size: 1, TLS, auth });
    await atRest(cluster, { notices: ["UsersNotConfined"] });

    expect((await etcd.succeeds(`ctl ${name} -- auth status`)).stdout).toContain("Authentication Status: true");
    await etcd.succeeds(`ctl ${name} --user app -- put app/fruit apple`);
    expect(await etcd.fails(`ctl ${name} --user app -- put other apple`)).toContain("permission denied");
    expect(await etcd.fails(`ctl ${name} --user nobody -- get a`)).toContain("use root, app");
    expect((await etcd.json(`status ${name}`)).members).toMatchObject([{ sizeBytes: expect.any(Number) }]);
    await eventually(async () => {
      const left = [...(await ns.list("pods")), ...(await ns.list("secrets"))];
      expect(namesOf(left).filter((one) => one.startsWith(`${name}-ctl-`))).toEqual([]);
    });
  },
);
