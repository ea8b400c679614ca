import { afterEach, describe, expect, test, vi } from "vitest";
import { confinedHost, parseAddress } from "../../src/controllers/shared/etcd-addresses.ts";
import { storeConfig } from "../../src/resources/storage/access.ts";
import { parseIdentityGrant } from "../../src/resources/storage/allow-lists.ts";
import { destinationOf } from "../../src/resources/storage/destination.ts";

afterEach(() => vi.unstubAllEnvs());

describe("an etcd endpoint", () => {
  test.each([
    ["http://etcd-client:2379/", "etcd-client", 2379],
    [" Etcd.Team.svc ", "etcd.team.svc", 2379],
    ["https://10.0.0.1:443", "10.0.0.1", 443],
    ["[fd00::1]:4001", "fd00::1", 4001],
  ])("%j is read", (text, host, port) => {
    expect(parseAddress("etcdEndpoints", text, true)).toEqual({ host, port });
  });

  test.each([
    ["unix:///run/etcd.sock", "is not one URL"],
    ["http://a:2379,http://b:2379", "is not one URL"],
    ["", "is not one URL"],
    ["https://etcd:2379", "needs clientTLSSecret"],
    ["http://root:hunter2@etcd", '"http://etcd" may not hold a user or password'],
  ])("%j is refused", (text, message) => {
    expect(() => parseAddress("etcdEndpoints", text, false)).toThrow(message);
  });

  const specs = { etcd: { selector: {} }, alias: { selector: {}, type: "ExternalName" }, manual: {} };
  const client = {
    get: async (_, { namespace, name }) => namespace === "team" && specs[name] && { spec: specs[name] },
  };

  test.each([
    ["etcd", "etcd.team.svc"],
    ["etcd.team", "etcd.team.svc"],
    ["member.etcd.team.svc.cluster.local", "member.etcd.team.svc"],
    ["etcd.team.svc.example.com", "etcd.team.svc"],
  ])("%s is dialled as %s when confined to its namespace", async (host, dialled) => {
    expect(await confinedHost(client, "team", host)).toBe(dialled);
  });

  test.each(["etcd.other.svc", "etcd.team.other.svc", "etcd.team.example.com", "alias", "manual", "localhost"])(
    "%s is foreign",
    async (host) => {
      await expect(confinedHost(client, "team", host)).rejects.toThrow("--allow-foreign-endpoints");
    },
  );
});

describe("the operator's own identity", () => {
  const access = { identityGrants: [parseIdentityGrant("team=s3://b/team/")] };
  const s3 = (namespace, block) => storeConfig(access, namespace, destinationOf("S3", { s3: block }));

  test("serves the granted namespace and prefix", async () => {
    expect(await s3("team", { path: "b/team/etcd", awsSecret: "", endpoint: "" })).toMatchObject({
      credentials: "identity",
    });
  });

  test.each([
    ["other", { path: "b/team/etcd" }, "--allow-identity other=b/team"],
    ["team", { path: "b/team-two/etcd" }, "--allow-identity team=b/team-two"],
    ["team", { path: "b/team" }, "is not allowed"],
    ["team", { path: "b/team/etcd", endpoint: "https://store.example" }, "never used with an endpoint"],
    ["team", { path: "b/team/etcd", caSecret: "ca" }, "never used with an endpoint or caSecret"],
  ])("is refused to %s for %j", async (namespace, block, message) => {
    await expect(s3(namespace, block)).rejects.toThrow(message);
  });

  test("reaches the Azure account that the installer named", async () => {
    vi.stubEnv("AZURE_STORAGE_ACCOUNT", "ours");
    const config = await storeConfig(access, "team", destinationOf("ABS", { abs: { path: "b/team/etcd" } }));
    expect(config).toMatchObject({ credentials: "identity", endpoint: "https://ours.blob.core.windows.net" });
  });

  test("never stands in for a Secret that is missing", async () => {
    const destination = destinationOf("S3", { s3: { path: "b/team/etcd", awsSecret: "aws" } });
    const config = storeConfig({ ...access, client: { get: async () => undefined } }, "team", destination);
    await expect(config).rejects.toThrow('Secret "aws" does not exist in namespace team');
  });

  test.each(["team", "team=", "team=/", "=b", "*=b"])("the grant %j is refused", (text) => {
    expect(() => parseIdentityGrant(text)).toThrow("must be NAMESPACE=PATHPREFIX");
  });
});
