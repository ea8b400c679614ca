import { test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { sharedNamespace } from "../support/index.ts";
import { comeBack, loseEverything, prepare } from "./page.ts";

const ns = sharedNamespace("disaster");

test("a cluster that is deleted with its Secrets comes back from the bucket, and its clients trust it", async () => {
  const bucket = await s3Bucket(ns);
  const kept = await prepare(ns, bucket);

  await loseEverything(ns);

  await comeBack(ns, bucket, kept);
});
