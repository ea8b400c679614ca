import { test } from "vitest";

import { installedEtcdVersions } from "../lab/etcd-releases.ts";
import { replayMatchesEtcd } from "./histories.ts";

test("a replay to a random revision holds what etcd held then", { tags: ["lab"] }, async () => {
  const versions = installedEtcdVersions();
  for (const version of versions) await replayMatchesEtcd(version, version === versions.at(-1) ? 4 : 1);
});
