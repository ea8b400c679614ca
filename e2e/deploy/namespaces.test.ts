import { expect, test } from "vitest";
import { eventually, ownNamespace } from "../support/index.ts";

test("a release manages its listed namespaces with a Role in each, and outlives the loss of one", async () => {
  const [east, west, lost] = await Promise.all(
    ["east", "west", "lost"].map((name) => ownNamespace(name, { operator: false })),
  );
  const home = await ownNamespace("listing", { operator: { namespaces: [lost.name, east.name, west.name] } });
  const unlisted = await home.applyCluster("twin", { size: 1 });
  const [eastern, western] = await Promise.all([
    east.createCluster("twin", { size: 1 }),
    west.applyCluster("twin", { paused: true }),
  ]);
  await western.condition("Progressing", "False", /Paused/);
  const mayListPods = (where) =>
    home
      .kubectl(["auth", "can-i", "list", "pods", `--as=system:serviceaccount:${home.name}:etcd-operator`, where])
      .then(
        () => true,
        () => false,
      );
  expect(
    await Promise.all([`--namespace=${east.name}`, `--namespace=${home.name}`, "--all-namespaces"].map(mayListPods)),
  ).toEqual([true, false, false]);

  await lost.delete("rolebindings", `etcd-operator:${home.name}`);
  const [pod] = await home.operatorPods();
  await home.delete("pods", pod.metadata.name);
  await eventually(async () => !(await home.get("pods", pod.metadata.name)));
  const { metadata } = await eastern.patch({ paused: true });
  await eventually(async () => (await eastern.status()).observedGeneration === metadata.generation);

  expect(await home.operatorLog()).toMatch(new RegExp(`"namespace":"${lost.name}".*cannot watch`));
  expect(await unlisted.status()).toEqual({ state: "Unmanaged" });
});

test(
  "a release with a pattern manages a namespace that is created later, and no other",
  { tags: ["long"] },
  async () => {
    const home = await ownNamespace("globbing", { operator: { namespaces: ["globbed-*", "!globbed-not-*"] } });
    const [later, excluded] = await Promise.all(
      ["globbed", "globbed-not"].map((name) => ownNamespace(name, { operator: false })),
    );
    const others = await Promise.all([home, excluded].map((ns) => ns.applyCluster("db", { size: 1 })));

    await later.createCluster("db", { size: 1 });

    for (const other of others) expect(await other.status()).toEqual({ state: "Unmanaged" });
  },
);
