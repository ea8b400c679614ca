import { expect, test } from "vitest";
import { requireAllowedEndpoint } from "../../src/resources/storage/allow-lists.ts";

const allowed = ["https://minio.example.com:9000", "https://*.stores.example.com"];

test.for([
  [undefined, true],
  ["https://MINIO.example.com:9000/path", true],
  ["https://a.b.stores.example.com", true],
  ["https://account.blob.core.windows.net", true],
  ["https://minio.example.com", false],
  ["http://minio.example.com:9000", false],
  ["https://a.stores.example.com:8443", false],
  ["https://a.stores.example.com.evil.example", false],
  ["https://minio.example.com:9000@evil.example", false],
])("the endpoint %s is allowed: %s", ([endpoint, isAllowed]) => {
  const check = expect(() => requireAllowedEndpoint(allowed, endpoint));
  (isAllowed ? check.not : check).toThrow("is not allowed");
  expect(() => requireAllowedEndpoint(undefined, endpoint)).not.toThrow();
});
