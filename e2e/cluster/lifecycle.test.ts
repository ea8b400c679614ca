import { expect, test } from "vitest";
import { defer, etcdVersion, eventually, isReady, killProcess, sharedNamespace } from "../support/index.ts";
import { atRest, budgetKeeps, followers, mayEvict, memberIDs, nameOf, namesOf, noneOf, uidsOf } from "./verbs.ts";

const ns = sharedNamespace("lifecycle", { labels: { "pod-security.kubernetes.io/enforce": "restricted" } });

test(
  "a cluster forms, grows through learners, and shrinks without removing its leader",
  { tags: ["lab"] },
  async () => {
    const cluster = await ns.applyCluster("resized", { version: undefined });
    await ns.kubectl(["wait", "--for=condition=Available", "--timeout=180s", "etcd/resized"]);
    const writer = await cluster.startWriter();
    const first = await cluster.settled();
    expect(namesOf(first)).toEqual(Array(3).fill(expect.stringMatching(/^resized-[a-z0-9]{10}$/)));
    expect(new Set(first.map(({ spec }) => spec.nodeName)).size).toBeGreaterThan(1);
    // An election may come between the two readings of the leader.
    await eventually(async () =>
      expect(await atRest(cluster)).toMatchObject({
        phase: "Running",
        size: 3,
        serviceName: "resized-client",
        clientPort: 2379,
        currentVersion: etcdVersion(),
        members: { ready: namesOf(first) },
        leader: nameOf(await cluster.leader()),
      }),
    );
    expect((await cluster.object()).spec).toEqual({ size: 3 });
    await budgetKeeps(cluster, 2);

    const scale = () => ns.kubectl(["scale", "etcd/resized", "--replicas=5"]);
    await cluster.passesThrough(
      "Scaling",
      "True",
      /Scaling up: Current cluster size: \d, desired cluster size: 5/,
      scale,
    );
    await cluster.settled();
    await budgetKeeps(cluster, 3);
    await eventually(async () => {
      const added = (await ns.events("resized")).filter(({ message }) => /as a learner/.test(message));
      expect(added.map(({ reason }) => reason)).toEqual(["New Member Added", "New Member Added"]);
    });

    const leader = await cluster.leader();
    const frozen = (await followers(cluster)).at(-1);
    await killProcess(frozen, "SIGSTOP");
    await cluster.condition("Degraded", "True", new RegExp(`MemberDown: ${nameOf(frozen)} `));
    await cluster.patch({ size: 3 });
    const left = namesOf(await cluster.settled());
    expect(left).toContain(nameOf(leader));
    expect(left).not.toContain(nameOf(frozen));
    await budgetKeeps(cluster, 2);
    await atRest(cluster);
    await writer.verify();
  },
);

test("a crash, a lost member and lost Services are repaired, but not while paused", { tags: ["lab"] }, async () => {
  const cluster = await ns.createCluster("mended");
  const writer = await cluster.startWriter();
  const [pods, ids] = [await cluster.pods(), await memberIDs(cluster)];

  const crashed = await cluster.leader();
  await killProcess(crashed);
  const restarted = (pod) => nameOf(pod) !== nameOf(crashed) || pod.status.containerStatuses[0].restartCount === 1;
  expect(uidsOf(await cluster.settled({ each: restarted }))).toEqual(uidsOf(pods));
  expect(await memberIDs(cluster)).toEqual(ids);
  await eventually(() => mayEvict(pods[1]));

  await cluster.patch({ paused: true });
  await cluster.condition("Progressing", "False", /Paused/);
  await ns.delete("pods", nameOf(pods[0]));
  await ns.delete("services", "mended-client");
  await eventually(async () => (await cluster.pods()).length === 2);
  await cluster.condition("Degraded", "True", /MemberDown/);
  expect(await cluster.status()).toMatchObject({ controlPaused: true, members: { unready: [nameOf(pods[0])] } });
  expect(await ns.get("services", "mended-client")).toBeUndefined();
  await eventually(async () => !(await mayEvict(pods[1])));

  await cluster.patch({ paused: false });
  expect(namesOf(await cluster.settled())).not.toContain(nameOf(pods[0]));
  await ns.event("mended", "Replacing Dead Member");

  await ns.delete("services", "mended");
  await eventually(async () => expect((await ns.get("services", "mended")).spec.clusterIP).toBe("None"));
  await atRest(cluster);
  await writer.verify();
});

test(
  "a Pending Pod delays neither the cluster's creation nor a repair, and joins late",
  { tags: ["lab", "long"] },
  async () => {
    // The blocker takes one of the three nodes, so only two members can be scheduled.
    const apart = { labelSelector: { matchLabels: { seat: "pending" } }, topologyKey: "kubernetes.io/hostname" };
    const pod = {
      labels: { seat: "pending" },
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
    };
    const blocker = await ns.createCluster("blocker", { size: 1, pod: { labels: pod.labels } });
    const cluster = await ns.applyCluster("pending", { pod });
    await cluster.condition("Available", "True");
    await cluster.condition("Degraded", "True", /Unschedulable: Pod pending-\w+ cannot be scheduled/);
    const writer = await cluster.startWriter();
    const initialPods = await cluster.pods();
    await blocker.delete();
    await cluster.settled({ each: (now) => !noneOf(initialPods)(now) });

    await cluster.patch({ size: 4 });
    await cluster.condition("Degraded", "True", /Unschedulable/);
    await ns.delete("pods", nameOf(initialPods[0]));
    await eventually(async () => {
      const ready = namesOf((await cluster.pods()).filter(isReady));
      expect(ready).toHaveLength(3);
      expect(ready).not.toContain(nameOf(initialPods[0]));
    });
    await cluster.patch({ size: 3 });
    await cluster.settled();
    await writer.verify();
  },
);

test("every field of spec.pod reaches the Pod, and labels and annotations change in place", async () => {
  const priorityClassName = ns.name;
  await ns.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "member" } });
  await ns.apply({
    apiVersion: "scheduling.k8s.io/v1",
    kind: "PriorityClass",
    metadata: { name: priorityClassName },
    value: 0,
  });
  defer(() => ns.delete("priorityclasses", priorityClassName));
  const linux = { key: "kubernetes.io/os", operator: "In", values: ["linux"] };
  const copied = {
    priorityClassName,
    serviceAccountName: "member",
    imagePullSecrets: [{ name: "registry" }],
    nodeSelector: { "kubernetes.io/os": "linux" },
    securityContext: { runAsUser: 2000, fsGroup: 2000 },
    topologySpreadConstraints: [{ maxSkew: 1, topologyKey: "rack", whenUnsatisfiable: "ScheduleAnyway" }],
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [linux] }] },
      },
    },
  };
  const toleration = { key: "dedicated", operator: "Exists" };
  const resources = { requests: { cpu: "10m" }, limits: { memory: "256Mi" } };
  const cluster = await ns.createCluster("fields", {
    size: 1,
    pod: {
      ...copied,
      labels: { team: "a", tier: "store" },
      annotations: { note: "a" },
      tolerations: [toleration],
      resources,
      containerSecurityContext: { readOnlyRootFilesystem: true },
      etcdEnv: [
        { name: "ETCD_SNAPSHOT_COUNT", value: "4321" },
        { name: "ETCD_NAME", value: "dormant" },
      ],
      busyboxImage: "busybox:1.35",
      DNSTimeoutInSecond: 120,
      ClusterDomain: ".cluster.local",
    },
  });
  const [pod] = await cluster.pods();
  const container = { resources, securityContext: { readOnlyRootFilesystem: true } };
  expect(pod.metadata).toMatchObject({ labels: { team: "a", etcd_node: nameOf(pod) }, annotations: { note: "a" } });
  expect(pod.spec).toMatchObject({
    ...copied,
    tolerations: expect.arrayContaining([toleration]),
    initContainers: [{ ...container, name: "check-dns", image: "busybox:1.35" }],
    containers: [container],
  });
  expect(await ns.logs(nameOf(pod), { container: "etcd" })).toContain('"snapshot-count":4321');
  expect((await cluster.members())[0].peerURLs).toEqual([
    `http://${nameOf(pod)}.fields.${ns.name}.svc.cluster.local:2380`,
  ]);
  await cluster.condition("EnvironmentIgnored", "True", /ETCD_NAME/);

  await cluster.patch({ pod: { labels: { team: "b", tier: null }, annotations: { note: "b" } } });
  const [same] = await cluster.settled({ each: ({ metadata }) => metadata.labels.team === "b" });
  expect(same.metadata).toMatchObject({ uid: pod.metadata.uid, annotations: { note: "b" } });
  expect(same.metadata.labels).not.toHaveProperty("tier");
  expect(same.status.containerStatuses[0].restartCount).toBe(0);
});
