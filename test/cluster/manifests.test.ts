import { describe, expect, test } from "vitest";
import { environmentOf, ignoredVariables } from "../../src/controllers/cluster/manifests/environment.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { seedKey } from "../../src/controllers/cluster/manifests/seed.ts";
import { templateHash } from "../../src/controllers/cluster/manifests/template-hash.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { given } from "./given.ts";

describe("the template hash", () => {
  const hash = (pod, annotations?) => templateHash(given({ spec: { pod }, annotations }), false);

  // If these change, upgrading the operator restarts every member of every cluster.
  test("is the same in every release", () => {
    const pod = {
      resources: { limits: { memory: "1Gi" } },
      etcdEnv: [{ name: "ETCD_SNAPSHOT_COUNT", value: "5000" }],
      tolerations: [{ operator: "Exists" }],
      antiAffinity: true,
    };
    const mounted = (secret) => ({ secret, keys: { cert: `${secret}.crt` } });
    const tls = { peer: mounted("peer"), server: mounted("server"), operator: mounted("etcd-client") };
    expect(hash(undefined)).toBe("9aafc7d65e339beb");
    expect(templateHash({ ...given({ spec: { pod } }), tls }, true)).toBe("2131c3a9989191ef");
  });

  test.for([
    {},
    { labels: { a: "b" }, annotations: { a: "b" } },
    { resources: {}, etcdEnv: [], busyboxImage: "", antiAffinity: false, DNSTimeoutInSecond: 0 },
  ])("is not changed by %j", (pod) => {
    expect(hash(pod)).toBe(hash(undefined));
  });

  test.for([
    { nodeSelector: { disk: "ssd" } },
    { nodeSelector: { "node-role.kubernetes.io/etcd": "" } },
    { affinity: { podAntiAffinity: {} } },
    { tolerations: [{ operator: "Exists" }] },
    { securityContext: { runAsUser: 0 } },
    { containerSecurityContext: { readOnlyRootFilesystem: false } },
  ])("is changed by %j", (pod) => {
    expect(hash(pod)).not.toBe(hash(undefined));
  });

  test("ignores the order of keys, and follows the restart annotation", () => {
    expect(hash({ nodeSelector: { a: "1", b: "2" } })).toBe(hash({ nodeSelector: { b: "2", a: "1" } }));
    expect(hash(undefined, { [annotationKeys.restart]: "1" })).not.toBe(
      hash(undefined, { [annotationKeys.restart]: "2" }),
    );
  });
});

describe("etcdEnv", () => {
  const TLS = { static: { member: { peerSecret: "peer" } } };
  test.for([
    ["ETCD_NAME", true],
    ["ETCD_DATA_DIR", true],
    ["ETCD_WAL_DIR", false],
    ["ETCD_FORCE_NEW_CLUSTER", true],
    ["ETCD_INITIAL_CLUSTER_STATE", true],
    ["ETCD_LISTEN_CLIENT_URLS", true],
    ["ETCD_INITIAL_ADVERTISE_PEER_URLS", true],
    ["ETCD_PEER_CERT_FILE", true],
    ["ETCD_CERT_FILE", false],
    ["ETCD_LISTEN_METRICS_URLS", false],
    ["ETCD_INITIAL_ELECTION_TICK_ADVANCE", false],
  ])("under peer TLS, %s is ignored: %s", ([name, ignored]) => {
    const spec = { TLS, pod: { etcdEnv: [{ name, value: name === "ETCD_WAL_DIR" ? "/var/etcd/own" : "1" }] } };
    expect(ignoredVariables(spec)).toEqual(ignored ? [name] : []);
    expect(environmentOf(given({ spec })).filter((variable) => variable.name === name)).toEqual(
      ignored ? [] : spec.pod.etcdEnv,
    );
  });
});

describe("a member's Pod", () => {
  const build = (pod) => podOf(given({ spec: { pod } }), { name: "db-a" }, "found");

  test("can neither start nor bootstrap as created, whatever the user's annotations say", () => {
    const { annotations } = build({
      annotations: { [annotationKeys.gate]: "lookup", [annotationKeys.initialState]: "new" },
    }).metadata;
    expect(annotations).not.toHaveProperty([annotationKeys.gate]);
    expect(annotations[annotationKeys.initialState]).toBe("existing");
  });

  test("has no value of the spec in its shell script", () => {
    const script = (pod) => build(pod).spec.initContainers[0].command;
    expect(script({ ClusterDomain: ".example", DNSTimeoutInSecond: 77 })).toEqual(script({}));
  });

  test("prefers another node and zone, unless the user says otherwise", () => {
    const { preferredDuringSchedulingIgnoredDuringExecution: terms } = build({}).spec.affinity.podAntiAffinity;
    const keys = terms.map(({ podAffinityTerm }) => podAffinityTerm.topologyKey);
    expect(keys).toEqual(["kubernetes.io/hostname", "topology.kubernetes.io/zone"]);
    expect(build({ affinity: { podAntiAffinity: {} } }).spec.affinity).toEqual({ podAntiAffinity: {} });
  });

  test("runs as root only when asked to", () => {
    expect(build({}).spec.securityContext).toMatchObject({ runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 });
    expect(build({ securityContext: { runAsUser: 0 } }).spec.securityContext).toEqual({ runAsUser: 0 });
  });
});

test("a seed's key does not depend on the random value that published names come from", () => {
  const key = (readings) => seedKey(given({ readings }), "db-seed").stringData.key;
  expect(key({ entropy: "other" })).toBe(key({}));
  expect(key({ secretEntropy: "other" })).not.toBe(key({}));
});
