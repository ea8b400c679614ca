import { expect, test } from "vitest";
import { pods } from "../../src/framework/index.ts";
import { includesNamespace } from "../../src/runtime/kube/namespaces.ts";
import { mockServer, pod, until } from "./mock-server.ts";

test.for([
  ["team-a,shop", "team-a shop"],
  ["team-*", "team-a team-test"],
  ["team-?,shop", "team-a shop"],
  ["!team-test,team-*", "team-a"],
  ["!team-*", "my-team-a shop"],
])("%s means %s", ([patterns, meant]) => {
  const all = ["my-team-a", "team-a", "team-test", "shop"];
  expect(all.filter((name) => includesNamespace(patterns.split(","), name)).join(" ")).toBe(meant);
});

const podIn = (namespace, version = 1) => pod("p", version, { namespace });
const namespacesOf = (objects) => objects.map(({ metadata }) => metadata.namespace);

test("a list of names is watched one by one, and a forbidden one does not hold up the others", async () => {
  const server = await mockServer(({ path, query, list, json }) => {
    const [, namespace] = /namespaces\/(\w+)/.exec(path);
    if (namespace === "gone") return json(403, { reason: "Forbidden", message: "forbidden" });
    return query.watch || list([podIn(namespace)], 1);
  });
  const operator = server.operator();
  const cache = operator.cache(pods, {
    namespaces: ["a", "gone", "b"],
    indexes: { name: (one) => [one.metadata.name] },
  });
  await operator.start();

  expect(namespacesOf(cache.byIndex("name", "p"))).toEqual(["a", "b"]);
  cache.remember(podIn("b", 2));
  cache.remember(podIn("unlisted", 3));
  expect(cache.list().map(({ metadata }) => metadata.resourceVersion)).toEqual(["1", "2"]);
});

test("a pattern drops the objects of other namespaces, from the list and from the watch", async () => {
  const server = await mockServer(({ query, list, send }) => {
    if (!query.watch) return list([podIn("team-a"), podIn("other")], 1);
    send("ADDED", podIn("another", 2));
    send("ADDED", podIn("team-b", 3));
  });
  const operator = server.operator();
  const cache = operator.cache(pods, { namespaces: ["team-*"] });
  await operator.start();

  await until(() => expect(namespacesOf(cache.list())).toEqual(["team-a", "team-b"]));
});
