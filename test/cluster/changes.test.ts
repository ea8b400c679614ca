import { describe, expect, test } from "vitest";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { storageLeftAsItWas } from "../../src/controllers/cluster/rules/edits/storage.ts";
import { reconcileServices } from "../../src/controllers/cluster/rules/objects/services.ts";
import { forbiddenSetting } from "../../src/resources/tenant-limits.ts";
import { decisions, durable, given, steps } from "./given.ts";

const three = (sketch = {}) => ({ a: sketch, b: sketch, c: sketch });
const claims = (storage, storageClassName?) => ({
  persistentVolumeClaimSpec: { resources: { requests: { storage } }, storageClassName },
});
const needs = ({ voters }) => voters.map((voter) => voter.needs);
const [replaced, untouched] = [Array(3).fill("replace"), Array(3).fill(undefined)];

describe("storage", () => {
  const ofThisRelease = three({ annotationKeys: { requested: "1Gi" } });

  test.for([
    ["another class", claims("1Gi", "fast"), replaced],
    ["a smaller request", claims("600Mi"), replaced],
    ["a PVC for the WAL", { ...durable, walPersistentVolumeClaimSpec: durable.persistentVolumeClaimSpec }, replaced],
    ["a larger request", claims("2Gi"), untouched],
    ["a request that the data does not fit", claims("100Mi", "fast"), untouched],
  ])("after %s the members need %j", ([, pod, wanted]) => {
    expect(needs(given({ spec: { pod }, members: ofThisRelease }))).toEqual(wanted);
  });

  test("a repair gets a PVC of the present size while a smaller one is refused", () => {
    const state = given({ spec: { pod: claims("100Mi") }, members: ofThisRelease });
    expect(state.spec.pod).toEqual(durable);
  });

  test("a PVC that another tool has expanded is left alone", () => {
    const members = three({ annotationKeys: { requested: "600Mi" } });
    expect(needs(given({ spec: { pod: claims("600Mi") }, members }))).toEqual(untouched);
  });

  test("data that has outgrown the spec on such a PVC is no refusal, and a repair gets the present size", () => {
    const state = given({ spec: { pod: claims("100Mi") }, members: three({ annotationKeys: { requested: "100Mi" } }) });
    expect([state.refusals[0], state.spec.pod, needs(state)]).toEqual([undefined, durable, untouched]);
  });

  test("a difference that stood at the upgrade is reported, and acted on after the next edit", () => {
    const upgraded = given({ spec: { pod: claims("1Gi", "fast") }, members: three() });
    expect([needs(upgraded), storageLeftAsItWas(upgraded)?.reason]).toEqual([untouched, "DiffersSinceUpgrade"]);
    const edited = given({ spec: { pod: claims("1Gi", "faster") }, members: three(), stored: upgraded.record });
    expect([needs(edited), storageLeftAsItWas(edited)]).toEqual([replaced, undefined]);
  });

  test("an emptyDir that the data does not fit restarts nobody", () => {
    const state = given({ spec: { pod: { emptyDir: { sizeLimit: "64Mi" } } }, members: three({ outdated: true }) });
    expect([needs(state), state.refusals[0]?.reason]).toEqual([untouched, "StorageShrinkRefused"]);
  });
});

describe("outside the rollout window", () => {
  const spec = { pod: durable, maintenance: { rollout: { window: { start: "02:00", end: "03:00" } } } };
  const old = { outdated: true };

  test("healthy members wait", () => {
    expect(decisions({ spec, members: three(old) })).toMatchObject([{ kind: "wait", reason: "AwaitingWindow" }]);
  });

  test.for(["crashing", "gone"] as const)("a member that is %s gets a new Pod at once", (is) => {
    const members = { ...three(old), c: { ...old, is } };
    expect(steps({ spec, members })).toContainEqual(
      expect.stringMatching(is === "gone" ? /create Pod db-c/ : /delete Pod db-c/),
    );
  });
});

describe("tuning", () => {
  const tuning = {
    heartbeatInterval: "0.25s",
    electionTimeout: "2500ms",
    maxRequestSize: "4Mi",
    logLevel: "warn",
  } as const;
  function variables(spec) {
    const { env } = podOf(given({ spec }), { name: "db-a" }, "found").spec!.containers[0]!;
    return Object.fromEntries(env!.map(({ name, value }) => [name, value]));
  }

  test("each setting becomes the variable that the release reads, unless etcdEnv sets it", () => {
    const etcdEnv = [{ name: "ETCD_ELECTION_TIMEOUT", value: "5000" }];
    expect(variables({ tuning, pod: { etcdEnv }, maintenance: { compaction: { revisions: 1000 } } })).toMatchObject({
      ETCD_HEARTBEAT_INTERVAL: "250",
      ETCD_ELECTION_TIMEOUT: "5000",
      ETCD_MAX_REQUEST_BYTES: "4194304",
      ETCD_LOG_LEVEL: "warn",
      ETCD_AUTO_COMPACTION_MODE: "revision",
      ETCD_AUTO_COMPACTION_RETENTION: "1000",
    });
    expect(variables({ tuning, version: "3.3.15" })).toMatchObject({ ETCD_LOG_PACKAGE_LEVELS: "*=WARNING" });
  });

  test("timeouts that conflict with etcdEnv restart nobody", () => {
    const pod = { etcdEnv: [{ name: "ETCD_ELECTION_TIMEOUT", value: "1000" }] };
    const state = given({ spec: { tuning, pod }, members: three({ outdated: true }) });
    expect([needs(state), state.refusals[0]?.reason]).toEqual([untouched, "InvalidVariable"]);
  });
});

test("a Service that was edited by hand is left alone, and so is one to which Kubernetes added a family", () => {
  for (const service of [undefined, { ipFamilies: ["IPv4"], loadBalancerSourceRanges: [] }]) {
    const state = given({ spec: { service }, members: three() });
    const services = reconcileServices(state).map(({ subjects }) => subjects[0].object);
    Object.assign(services[1].spec, { type: "LoadBalancer", ipFamilies: ["IPv4", "IPv6"] });
    expect(reconcileServices(assess({ ...state, services }))).toEqual([]);
  }
});

test.for([
  [{ sidecars: [{ name: "a", image: "elsewhere/a" }] }, "spec.pod.sidecars[a].image"],
  [
    { initContainers: [{ name: "a", image: "ours/a", securityContext: { privileged: true } }] },
    "initContainers[a].securityContext.privileged",
  ],
  [{ sidecars: [{ name: "a", image: "ours/a", ports: [{ hostPort: 22 }] }] }, "hostPort"],
  [{ volumes: [{ name: "a", hostPath: { path: "/" } }] }, "spec.pod.volumes[a].hostPath"],
])("the installer's limits refuse %j", ([pod, field]) => {
  expect(forbiddenSetting({ images: ["ours"], privileged: false }, "ns", { size: 1, pod })?.message).toContain(field);
});

test.for([
  ["3.4.16", "OverlapUnsupported"],
  ["3.5.8", "AcceptingBoth"],
])("on %s, turning TLS off with an overlap is %s", async ([version, reason]) => {
  const tls = JSON.stringify({ primary: { static: { member: { serverSecret: "a" }, operatorSecret: "b" } } });
  const earlier = [{ policy: JSON.parse(tls).primary, tls: { complete: true } }];
  const scene = {
    spec: { version, TLS: { overlap: "1h" } },
    members: three({ version, annotationKeys: { tls } }),
    readings: { tls: { complete: true, earlier } },
  };
  expect(decisions(scene).map((decision) => decision.reason)).toContain(reason);
});
