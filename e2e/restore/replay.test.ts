import { test } from "vitest";

import { supports } from "../../src/etcd/versions.ts";
import { installedEtcdVersions } from "../lab/etcd-releases.ts";
import { catchUpMatchesEtcd, replayMatchesEtcd } from "./histories.ts";

test("a replay to a random revision holds what etcd held then", { tags: ["lab"] }, async () => {
  const versions = installedEtcdVersions();
  for (const version of versions) await replayMatchesEtcd(version, version === versions.at(-1) ? 4 : 1);
});

test("a restored member that catches up has etcd's history and leases", { tags: ["lab"] }, async () => {
  for (const version of installedEtcdVersions().filter((each) => supports(each, "authStatus")))
    await catchUpMatchesEtcd(version, 2);
});
