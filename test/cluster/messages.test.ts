// What the status and the Events tell a person while the operator is at work.
import { describe, expect, test } from "vitest";
import { withProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { recoverAnnotation } from "../../src/resources/cluster/annotations.ts";
import { troubleOf } from "../../src/resources/cluster/pod-status.ts";
import { faults } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { ago, durable, given, now } from "./given.ts";

/** Runs the simulation for 30 s, and returns the status after each reconcile. */
async function run(simulation) {
  const statuses = [];
  for (let round = 0; round < 60; round++) {
    await simulation.reconcile(false);
    statuses.push(simulation.cluster.status);
    simulation.advance(1, 500);
  }
  return statuses;
}

async function runningCluster(size = 3) {
  const pod = { persistentVolumeClaimSpec: { resources: {} } };
  const simulation = new Simulation(randomFrom(1), { size, version: "3.5.40", pod });
  await run(simulation);
  faults["take a backup"](simulation);
  return simulation;
}

const edit = ({ api }, spec) => api.patch("etcdclusters", "db", { spec });
const statesOf = (statuses) => [...new Set(statuses.map(({ state }) => state))];

/** The controller posts a Warning Event for each new reason of the Degraded condition, except for MemberDown. */
const warningsOf = (statuses) =>
  statuses
    .flatMap(({ conditions }) => conditions)
    .filter(({ type, status, reason }) => type === "Degraded" && status === "True" && reason !== "MemberDown")
    .map(({ reason }) => reason);

describe("a restore", () => {
  test.each([1, 3])("of %i healthy members neither warns nor offers the recover annotation", async (size) => {
    const simulation = await runningCluster(size);
    faults.restore(simulation);
    const statuses = await run(simulation);

    expect(simulation.served).toHaveLength(2);
    expect(warningsOf(statuses)).toEqual([]);
    expect(JSON.stringify(statuses)).not.toContain(recoverAnnotation);
  });

  test.each([
    [5, false],
    [30, true],
  ])("that has waited %i s for proof that a member stopped offers the recover annotation: %s", (age, offers) => {
    const witness = {
      metadata: { name: "db-a-witness", creationTimestamp: ago(age) },
      spec: { nodeName: "node-a", containers: [] },
    };
    const members = { a: { is: "gone" } };
    const state = given({ spec: { size: 1, pod: durable }, members, readings: { sentinels: [witness] } });
    state.stored.rebuild = { cause: "Restore", phase: "Stopping", committed: true, seed: { name: "db-seed" } };
    const decision = plan(withProcedures({ ...state, seeds: [{ name: "db-seed", claim: { metadata: {} } }] })).at(-1);

    expect(decision).toMatchObject({ kind: "wait", reason: "Restoring" });
    expect(decision.message.includes(recoverAnnotation)).toBe(offers);
  });

  test("that rolls back to an older release does not advise setting spec.version back", async () => {
    const simulation = await runningCluster();
    edit(simulation, { version: "3.4.1" });
    expect((await run(simulation)).at(-1).reason).toContain("set spec.version back");
    faults.restore(simulation);
    const statuses = await run(simulation);
    const during = statuses.filter(({ rebuild }) => rebuild);

    expect(during.map(({ rebuild }) => rebuild.phase)).toEqual(expect.arrayContaining(["Seeding", "Opening"]));
    expect(JSON.stringify(during)).not.toContain("set spec.version back");
    expect(statuses.at(-1)).toMatchObject({ state: "Settled", currentVersion: "3.4.1" });
  });
});

test.each([1, 3])("hibernating and waking %i members causes no warning", async (size) => {
  const simulation = await runningCluster(size);
  edit(simulation, { hibernated: true });
  const stopping = await run(simulation);
  edit(simulation, { hibernated: false });
  const waking = await run(simulation);

  expect([stopping.at(-1).state, waking.at(-1).state]).toEqual(["Hibernated", "Settled"]);
  expect(warningsOf([...stopping, ...waking])).toEqual([]);
});

test("replacing a lost member is reported as Replacing until the cluster has settled", async () => {
  const simulation = await runningCluster();
  faults["delete a claim and its Pod"](simulation);
  const states = (await run(simulation)).map((status) => status.state);

  expect(states).not.toContain("Recovering");
  expect([...new Set(states.slice(states.indexOf("Replacing")))]).toEqual(["Replacing", "Settled"]);
});

describe("an image that cannot be pulled", () => {
  test("is the cluster's state while a member is down on it", async () => {
    const simulation = await runningCluster();
    faults["name a missing image"](simulation);
    await run(simulation);

    expect(statesOf(await run(simulation))).toEqual(["ImagePullFailed"]);
  });

  const podWith = (image) => ({
    metadata: { name: "db-a" },
    spec: { containers: [{ name: "etcd", image }] },
    status: {
      containerStatuses: [
        {
          name: "etcd",
          state: { waiting: { reason: "ImagePullBackOff", message: 'Back-off pulling image "etcd:v3.5.999"' } },
        },
      ],
    },
  });

  test("is not blamed on the corrected image while the kubelet still reports the old failure", () => {
    expect(troubleOf(podWith("etcd:v3.5.999"), now)?.reason).toBe("ImagePullFailed");
    expect(troubleOf(podWith("etcd:v3.5.30"), now)).toBeUndefined();
  });
});

describe("a crash", () => {
  const stack = "goroutine 1 [running]:\nmain.main()\n\t/go/src/etcd/main.go:32 +0x1c\n";
  function reportOf(message) {
    const containerStatuses = [{ name: "etcd", state: { terminated: { exitCode: 2, message } } }];
    return troubleOf({ metadata: { name: "db-a" }, status: { containerStatuses } }, now);
  }

  test("is reported by its panic message, not by its stack trace", () => {
    expect(reportOf(`panic: freepages: failed to get all reachable pages\n\n${stack}`)).toEqual({
      reason: "EtcdCrashed",
      message: "etcd in Pod db-a exited with code 2: panic: freepages: failed to get all reachable pages",
    });
  });

  test("points to the logs if only the stack trace was kept", () => {
    expect(reportOf(stack).message).toContain("kubectl logs --previous");
  });
});
