// @module-tag long
// Runs the operator's authentication rules against each etcd release, which runs as a process on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { reconcileAuth } from "../../src/controllers/cluster/rules/auth/auth.ts";
import { connect } from "../../src/etcd/connection.ts";
import type { Scene } from "../../test/cluster/given.ts";
import { Secrets } from "../../test/tls/operator.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { defer, etcdVersions, eventually, newCA } from "../support/index.ts";
import { logIn, rightsOf } from "./verbs.ts";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function startEtcd(version: string, files: Record<string, string>) {
  const cwd = mkdtempSync(`${tmpdir()}/etcd-auth-`);
  for (const [name, text] of Object.entries(files)) writeFileSync(`${cwd}/${name}`, text);
  const [address, peer] = [`127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const flags = `--listen-client-urls=https://${address} --advertise-client-urls=https://${address}
    --listen-peer-urls=${peer} --initial-advertise-peer-urls=${peer} --initial-cluster=default=${peer}
    --client-cert-auth --trusted-ca-file=ca.crt --cert-file=tls.crt --key-file=tls.key`;
  const etcd = spawn(etcdProgram(version, "etcd"), flags.split(/\s+/), { cwd, stdio: "ignore" });
  const ended = once(etcd, "exit");
  defer(async () => {
    etcd.kill("SIGKILL");
    await ended;
    rmSync(cwd, { recursive: true });
  });
  return address;
}

const releases = etcdVersions().filter((version) => !version.startsWith("3.2."));

test.for(releases)(
  "etcd %s accepts every kind of auth change, after which nothing is left to do",
  { tags: ["lab"] },
  async (version) => {
    const [secrets, issuer] = [new Secrets(), await newCA()];
    async function certify(secret: string, commonName: string) {
      const { cert, key } = await issuer.issue(commonName, ["localhost", "*.db.ns.svc"]);
      const files = { "tls.crt": cert, "tls.key": key, "ca.crt": issuer.cert };
      secrets.put(secret, files);
      return files;
    }
    const address = await startEtcd(version, await certify("server", "server"));
    const files = await certify("operator", "operator");
    const [ca, cert, key] = ["ca.crt", "tls.crt", "tls.key"].map((name) => Buffer.from(files[name]));
    const client = connect({ address, tls: { ca, cert, key, serverName: "localhost" } } as never);
    defer(() => client.close());
    await eventually(() => client.put("up").value("yes").exec());

    const TLS = { static: { member: { serverSecret: "server" }, operatorSecret: "operator" } };
    /** Takes steps until none is left, and resolves to the problem that is reported then, if any. */
    async function apply(auth) {
      for (let passes = 0; passes < 30; passes++) {
        const [next] = reconcileAuth(await secrets.observeWith(address, { spec: { size: 1, TLS, auth } } as Scene));
        const result = next && next.kind !== "wait" ? await secrets.take(next, Date.now()) : undefined;
        const wait = result?.outcome === "refused" ? result.wait : next;
        if (!wait || (wait.kind === "wait" && wait.blocked)) return wait && `${wait.reason}: ${wait.message}`;
      }
      throw new Error("the auth store does not come to rest");
    }
    const rights = async (password: string) => rightsOf(await logIn(client, "shop", password), ["/é", "/é/a", "z"]);
    const declare = (...permissions) => ({
      users: [{ name: "shop", passwordSecret: "shop", roles: ["shop"] }],
      roles: [{ name: "shop", permissions }],
    });

    const narrow = declare({ key: "/é", access: "write" }, { prefix: "/é", access: "read" });
    expect(await apply(narrow)).toMatch(/^SecretMissing: user shop: .*authentication is off until then/);
    secrets.put("shop", { password: "\uFEFFpäss word\n" });
    expect(await apply(narrow)).toBeUndefined();
    expect(await rights("päss word")).toEqual({ "/é": "rw", "/é/a": "r", z: "" });

    // A lost write simulates the operator dying between changing etcd and recording the change.
    let writes = 0;
    secrets.dies = () => ++writes === 2;
    secrets.put("shop", { password: "x".repeat(72) });
    expect(await apply(declare({ key: "/é", access: "read" }, { prefix: "/é", access: "write" }))).toBeUndefined();
    expect(await rights("x".repeat(72))).toEqual({ "/é": "rw", "/é/a": "w", z: "" });
    await expect(rights("päss word")).rejects.toThrow("authentication failed");
    const wide = declare({ prefix: "", access: "read" }, { prefix: "", access: "write" });
    expect(await apply(wide)).toBeUndefined();
    expect(await rights("x".repeat(72))).toEqual({ "/é": "rw", "/é/a": "rw", z: "rw" });

    // A certificate of another name shuts the operator out, and root's password lets it in again.
    const { data } = secrets.get("db-root");
    await certify("operator", "renamed");
    secrets.put("db-root", { password: "wrong" });
    expect(await apply(wide)).toMatch(/^AccessDenied: .*give the user renamed the role root/);
    secrets.get("db-root").data = data;
    expect(await apply(wide)).toBeUndefined();
    await expect(client.get("up").string()).rejects.toThrow("permission denied");

    expect(await apply({})).toBeUndefined();
    expect(await apply(undefined)).toBeUndefined();
    expect((await client.auth.userList()).users).toEqual(["renamed", "root"]);
    expect((await client.auth.roleList()).roles).toEqual(["root"]);
    expect(await client.get("up").string()).toBe("yes");
  },
);
