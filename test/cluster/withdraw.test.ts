// A member leaves the client Service before its Pod is deleted, whatever the reason for the stop.
import { describe, expect, test } from "vitest";
import { execute } from "../../src/controllers/cluster/execute/execute.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { withProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { ApiError } from "../../src/framework/index.ts";
import { annotationKeys, servingCondition } from "../../src/resources/cluster/annotations.ts";
import { ago, decisions, durable, given } from "./given.ts";
import { summarize } from "./summarize.ts";

const seed = {
  name: "db-seed",
  claim: { metadata: { name: "db-seed" } },
  pod: {
    metadata: { name: "db-seed", annotations: { [annotationKeys.rebuild]: "{}" } },
    spec: { containers: [] },
    status: {},
  },
};
const stopping = { id: "id", cause: "Restore", source: "key", phase: "Stopping", seed: { name: "db-seed" } };

describe.each([
  ["a restore", "Restoring", { rebuild: stopping }],
  ["hibernation", "Hibernating", { spec: { hibernated: true } }],
  ["a new Pod for the only member", "Updating", { sketch: { outdated: true } }],
])("%s", (_, reason, { rebuild, spec, sketch }) => {
  /** With `listedFor`, the Service still lists the member that many seconds after its gate was closed. */
  function next(member, listedFor?) {
    const state = given({ spec: { size: 1, pod: durable, ...spec }, members: { a: { ...sketch, ...member } } });
    const { pod } = state.members[0];
    if (listedFor !== undefined) {
      pod.inService = true;
      pod.object.status.conditions.find(({ type }) => type === servingCondition).lastTransitionTime = ago(listedFor);
    }
    const seeds = rebuild ? [seed] : [];
    const planned = plan(withProcedures({ ...state, seeds, stored: { ...state.stored, rebuild } }));
    return summarize(planned.find((decision) => decision.reason !== "Preparing"));
  }
  const deletion = new RegExp(`^${reason}: delete Pod db-a`);

  test("closes the readiness gate, waits for the Service, and only then deletes the Pod", () => {
    expect(next({})).toBe(`${reason}: patch db-a serving=False`);
    expect(next({ withdrawn: true }, 1)).toBe(`${reason}: wait`);
    expect(next({ withdrawn: true })).toMatch(deletion);
  });

  test("is not held up by a kubelet that does not react", () => {
    expect(next({ withdrawn: true }, 6)).toMatch(deletion);
  });
});

test("a Pod of the CoreOS operator, which has no readiness gate, is stopped at once", () => {
  const members = { a: { annotationKeys: { start: undefined } } };
  const [first] = decisions({ spec: { size: 1, pod: durable, hibernated: true }, members });
  expect(summarize(first)).toBe("Hibernating: delete Pod db-a");
});

test("the only member keeps its clients if the API server would refuse its next Pod", async () => {
  const [step] = decisions({ spec: { size: 1, pod: durable }, members: { a: { outdated: true } } });
  const patched = [];
  const client = {
    create: () => Promise.reject(new ApiError(403, "Forbidden", "violates PodSecurity")),
    patch: async (...details) => patched.push(details),
  };

  expect(await execute({ client, remember() {} }, step)).toMatchObject({ outcome: "refused" });
  expect(patched).toEqual([]);
});
