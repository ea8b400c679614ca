// Checks that the simulation's model of etcd behaves like real etcd, since the simulation's results depend on it.
import { expect, test } from "vitest";
import { etcdVersion, eventually } from "../support/index.ts";
import { sideBySide } from "./side-by-side.ts";

test("the model grows, refuses and loses quorum as etcd 3.5 does", { tags: ["lab"] }, async () => {
  const both = sideBySide(etcdVersion("3.5"));
  for (const name of "ab") await both.start(name, "new", ["a", "b"]);
  await both.hasQuorum(true);

  await both.add("c", "done");
  await both.lists("a", "b", "unstarted learner");
  await both.add("c", "already exists");
  await both.add("d", "too many learner");
  await both.promote("c", "in sync with leader");
  await both.start("c", "existing", ["c"], "cannot fetch cluster info");
  await both.start("c", "existing", ["a", "c"], "count is unequal");
  await both.start("c", "existing", ["a", "b", "c"]);
  await both.promote("c", "done");
  await both.lists("a", "b", "c");
  await both.remove("z", "member not found");

  await both.stop("b");
  await both.stop("c");
  await both.hasQuorum(false);
  await both.knowsLeader(false);
  await both.lists("a", "b", "c");

  // Once a member has data, etcd ignores its --initial-cluster flags.
  await both.start("b", "existing", ["b"]);
  await both.hasQuorum(true);
  await both.add("d", "unhealthy cluster");
  await both.remove("c", "done");
  await both.lists("a", "b");
});

test("before 3.4 a new member votes at once, in the model and in etcd", { tags: ["lab"] }, async () => {
  const both = sideBySide(etcdVersion("3.3"));
  await both.start("a", "new", ["a"]);
  await both.hasQuorum(true);

  await both.add("b", "done");
  await both.lists("a", "unstarted");
  await both.hasQuorum(false);

  await both.start("b", "existing", ["a", "b"]);
  await both.hasQuorum(true);
});

test("a late time-out leaves a healthy peer counted as inactive, on that member only", { tags: ["lab"] }, async () => {
  const both = sideBySide(etcdVersion("3.5"));
  const hanging = await both.delay("b");
  await both.start("a", "new", ["a", "b", "c"]);
  await eventually(() => hanging.length > 0);
  for (const name of "bc") await both.start(name, "new", ["a", "b", "c"]);
  await both.add("d", "done");
  await both.remove("d", "done");

  both.mislead("a", hanging);
  await eventually(async () => expect(await both.metrics()).toMatch(/^etcd_network_active_peers\S+ 0$/m));
  await both.met(2);
  await both.add("d", "unhealthy cluster");
  await both.add("d", "done", "c");
  await both.add("e", "unhealthy cluster");
});
