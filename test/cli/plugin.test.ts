import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { parseTarget } from "../../src/cli/backup-reader/points.ts";
import { table } from "../../src/cli/output.ts";
import { inheritedEncryption, manualBackupSpec, templateFor } from "../../src/cli/plugin/backup.ts";
import { etcdctlCommand } from "../../src/cli/plugin/ctl/command.ts";
import { programOf } from "../../src/cli/plugin/main.ts";
import { reasonNotToRecover } from "../../src/cli/plugin/recover.ts";
import { sourceAmong } from "../../src/cli/plugin/shared/choose-backup.ts";
import { parseMemberMetrics } from "../../src/cli/plugin/shared/member-metrics.ts";
import { follow, progressOf } from "../../src/cli/plugin/shared/wait.ts";
import { membersOf } from "../../src/cli/plugin/status.ts";
import { ApiError } from "../../src/framework/index.ts";
import { belongsTo } from "../../src/snapshots/formats/names.ts";
import { aBackup, aCluster } from "./given.ts";

const db = aCluster();
const encryption = { secret: "keys" };
const nightly = aBackup("nightly", { backupPolicy: { schedule: "@daily", maxBackups: 1 }, encryption });
const stream = aBackup("stream", { continuous: {} }, { continuous: {} });
const foreign = aBackup("foreign", { etcdCluster: { name: "other" } });

afterEach(() => void vi.restoreAllMocks());

test.for([
  ["4711", { revision: 4711 }],
  ["2030-01-01T12:00:00+02:00", { time: "2030-01-01T12:00:00+02:00" }],
  ["2030-01-01 12:00:00.5z\n", { time: "2030-01-01T12:00:00.5Z" }],
])("--to %j is read", ([text, target]) => {
  expect(parseTarget(text)).toEqual(target);
});

test.for(["", "0", "-5", "1e3", "9007199254740993", "2030-01-01", "2030-01-01T12:00:00", "2030-02-30T12:00:00Z"])(
  "--to %j is refused",
  (text) => {
    expect(() => parseTarget(text)).toThrow("a time with its zone");
  },
);

test("by default the operator picks the snapshot, and nobody guesses between two lineages", () => {
  const reborn = aBackup("reborn", {}, { lastBackup: { path: "bucket/reborn", lineage: "c2" } });

  expect(sourceAmong([foreign, nightly], db, {})).toMatchObject({
    spec: { etcdBackup: { name: "nightly" } },
    newest: nightly.status.lastBackup.path,
  });
  expect(() => sourceAmong([reborn, nightly], db, {})).toThrow("the data of 2 clusters");
  expect(sourceAmong([reborn, nightly], db, { lineage: "c1" }).spec.etcdBackup).toEqual({
    name: "nightly",
    lineage: "c1",
  });
});

test("a snapshot that is named brings its backup's keys", () => {
  expect(sourceAmong([foreign, nightly], db, { snapshot: nightly.status.lastBackup.path }).spec).toEqual({
    backupStorageType: "S3",
    s3: { path: nightly.status.lastBackup.path, awsSecret: "aws" },
    encryption,
  });
});

test("--to picks the continuous backup, and never guesses between two", () => {
  const to = { revision: 5 };

  expect(sourceAmong([nightly, stream], db, { to }).spec).toEqual({ etcdBackup: { name: "stream" }, target: to });
  expect(() => sourceAmong([nightly], db, { to })).toThrow("needs an EtcdBackup with spec.continuous");
  expect(() => sourceAmong([stream, { ...stream, name: "twin" }], db, { to })).toThrow("one of stream, twin");
});

test("another cluster's backup is restored only by name", () => {
  expect(() => sourceAmong([foreign], db, {})).toThrow('"db" has no EtcdBackup');
  expect(sourceAmong([foreign], db, { from: "foreign" }).description).toContain("bucket/foreign_v7");
  expect(() => sourceAmong([nightly], db, { snapshot: "bucket/nightly-2" })).toThrow("no EtcdBackup here stores");
});

test.for([
  ["http://db-client:2379", "db"],
  ["https://db-client.ns.svc.cluster.local:2379/", "db"],
  ["db-x7.db.ns.svc:2379", "db"],
  ["http://db-client.elsewhere.svc:2379", undefined],
  ["http://10.0.0.1:2379", undefined],
])("a backup of %s belongs to %s", ([url, cluster]) => {
  expect(aBackup("b", { etcdCluster: undefined, etcdEndpoints: [url] }).cluster).toBe(cluster);
});

test("a manual backup is encrypted like the EtcdBackup that it copies, and out of reach of its retention", () => {
  const spec = manualBackupSpec(templateFor(db, [aBackup("once"), nightly]), "db-20300101-000000-ab12");

  expect(spec).toEqual({
    storageType: "S3",
    s3: { path: "bucket/nightly-manual-20300101-000000-ab12", awsSecret: "aws" },
    encryption,
  });
  expect(belongsTo("bucket/nightly", spec.s3.path)).toBe(false);
  expect(manualBackupSpec(aBackup("again", spec), "db-20300102-000000-cd34").s3.path).toBe(
    "bucket/nightly-manual-20300102-000000-cd34",
  );
  expect(() => templateFor(db, [nightly, stream])).toThrow("pass --from with one of nightly, stream");
});

test("a manual backup to another store is encrypted if the cluster's backups are", () => {
  const withEncryption = (value) => ({ ...nightly, spec: { ...nightly.spec, encryption: value } });
  expect(inheritedEncryption(db, [withEncryption(undefined), nightly])).toEqual(encryption);
  expect(inheritedEncryption(db, [withEncryption({ ...encryption, enabled: false })])).toBeUndefined();
  expect(() => inheritedEncryption(db, [nightly, withEncryption({ secret: "other" })])).toThrow("--no-encryption");
});

test("a manual backup does not copy an EtcdBackup that has lost its encryption", () => {
  const dropped = { ...aBackup("dropped"), status: { failures: { reason: "EncryptionRemoved", message: "why" } } };
  expect(() => manualBackupSpec(dropped, "db-20300101-000000-ab12")).toThrow("why");
});

test("lag is counted from the furthest member, and the leader is taken from metrics before status", () => {
  const memberMetrics = (leads, applied) =>
    parseMemberMetrics(
      `etcd_server_is_leader ${leads}\netcd_server_proposals_applied_total ${applied}\n` +
        `etcd_server_proposals_committed_total ${applied}\netcd_debugging_mvcc_db_total_size_in_bytes 2.4576e+06\n`,
    );
  const read = new Map([
    ["db-0", memberMetrics(0, "1.00004e+06")],
    ["db-1", memberMetrics(1, "1.0001e+06")],
  ]);

  expect(membersOf(aCluster({}, { leader: "db-0" }), read)).toMatchObject([
    { role: "follower", lag: 60, sizeBytes: 2_457_600 },
    { role: "leader", lag: 0 },
    { role: "follower", lag: undefined, sizeBytes: undefined },
  ]);
});

test.for([
  [{ type: "Available", status: "False", reason: "NoQuorum" }, undefined],
  [{ type: "Available", status: "True" }, expect.stringContaining("has quorum")],
  [{ type: "Available", status: "Unknown", reason: "Unreachable" }, expect.stringContaining("not known to have lost")],
  [{ type: "Degraded", status: "True", reason: "NoDataLeft" }, expect.stringContaining("kubectl etcd restore db")],
])("recover goes ahead only on a known loss of quorum: %j", ([condition, reason]) => {
  expect(reasonNotToRecover(aCluster({}, { conditions: [condition] }))).toEqual(reason);
});

test("the user's --endpoints replaces ours, and arguments are passed on unchanged", () => {
  expect(etcdctlCommand("ours", false, ["put", "a b", "$(c)"]).slice(1)).toEqual([
    "--endpoints=ours",
    "put",
    "a b",
    "$(c)",
  ]);
  expect(etcdctlCommand("ours", false, ["--endpoints", "theirs"]).slice(1)).toEqual(["--endpoints", "theirs"]);
});

test("a login may take longer than etcdctl allows by itself, unless a person says otherwise", () => {
  expect(etcdctlCommand("ours", true, ["--dial-timeout=1s"]).slice(-2)).toEqual([
    "--dial-timeout=20s",
    "--dial-timeout=1s",
  ]);
});

test("text from an object cannot drive the terminal", () => {
  expect(table(["A", "B"], [["\u001b[2Jred\r\n", undefined]])).toEqual(["A      B", "red    -"]);
});

test("a wait survives a broken connection, but ends at a 403", async () => {
  vi.spyOn(console, "error").mockReturnValue();
  const waitFlags = { wait: true, timeout: 0 };
  const look = vi.fn().mockRejectedValueOnce(new Error("reset")).mockResolvedValue({ ended: "done" });

  expect(await follow(waitFlags, look, 1)).toBe("done");
  await expect(follow(waitFlags, () => Promise.reject(new ApiError(403, "Forbidden", "no")), 1)).rejects.toThrow("no");
});

test("with no timeout, a wait ends only once nothing has been under way for a minute", async () => {
  vi.spyOn(console, "error").mockReturnValue();
  let time = 0;
  vi.spyOn(Date, "now").mockImplementation(() => time);
  const look = async () => ({ doing: "stuck", idle: (time += 10_000) > 600_000 });

  await expect(follow({ wait: true, timeout: 0 }, look, 1)).rejects.toThrow("nothing has happened for 60s: stuck");
  expect(time).toBe(660_000);
});

test("members that keep changing are progress, even if the status reports a fault", async () => {
  vi.spyOn(console, "error").mockReturnValue();
  let time = 0;
  vi.spyOn(Date, "now").mockImplementation(() => time);
  const conditions = [{ type: "Progressing", status: "False", reason: "SecretMissing" }];
  const look = async () =>
    (time += 20_000) > 600_000
      ? { ended: "done" }
      : progressOf(aCluster({}, { conditions, members: { ready: [`db-${time}`] } }));

  expect(await follow({ wait: true, timeout: 0 }, look, 1)).toBe("done");
});

test("the manual has every command and flag", () => {
  const manual = readFileSync(new URL("../../docs/plugin.md", import.meta.url), "utf8");
  const program = programOf();
  const flags = [program, ...program.commands].flatMap(({ options }) => options.map(({ long }) => long));

  expect(
    [...flags, ...program.commands.map((command) => `\`${command.name()}`)].filter((word) => !manual.includes(word)),
  ).toEqual([]);
});
