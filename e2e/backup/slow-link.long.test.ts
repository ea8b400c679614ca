// @module-tag long
import { expect, test } from "vitest";
import { defer, sharedNamespace } from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { isPart, storeRelay } from "./relays.ts";
import { applyBackup, endpointsOf, unmanagedEtcd } from "./verbs.ts";

const ns = sharedNamespace("slow-link");

test("without a timeout, a backup may take over a minute as long as data moves", { tags: ["lab"] }, async () => {
  const [cluster, bucket] = await Promise.all([unmanagedEtcd(ns, "large", { megabytes: 150 }), s3Bucket(ns)]);
  const slowUntil = Date.now() + 70_000;
  const relay = await storeRelay(bucket.endpoint, (request) =>
    isPart(request) && Date.now() < slowUntil ? "hold" : "pass",
  );
  const timer = setInterval(relay.release, 25_000);
  defer(() => clearInterval(timer));

  const backup = await applyBackup(ns, "slow", {
    ...endpointsOf(cluster),
    ...bucket.storage("slow", { endpoint: relay.endpoint }),
  });

  const { lastBackup } = await backup.until((status) => status.succeeded || status.failures);
  expect(parseFloat(lastBackup.duration)).toBeGreaterThan(60);
});
