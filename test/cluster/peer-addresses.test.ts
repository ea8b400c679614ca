import { expect, test } from "vitest";
import { withOwnHostsFile } from "../../src/controllers/cluster/manifests/hosts-file.ts";
import { memberPod } from "../../src/controllers/cluster/rules/members/create-pods.ts";
import { tellPeerAddresses } from "../../src/controllers/cluster/rules/members/peer-addresses.ts";
import { openGates } from "../../src/controllers/cluster/rules/members/start-pods.ts";
import { annotationOf } from "../../src/resources/cluster/annotations.ts";
import { durable, given } from "./given.ts";

const returned = (sketch) => ({ ...sketch, annotationKeys: { start: "resume" } });

function stateWith(members, readings = {}) {
  const state = given({ spec: { pod: durable }, members, readings });
  for (const { pod } of state.members) if (pod?.start === "resume") pod.object = withOwnHostsFile(pod.object);
  return state;
}

const containersAdded = (state) =>
  tellPeerAddresses(state)?.edits.map(({ object, patch }) => {
    const { name, env } = patch.spec.ephemeralContainers.at(-1);
    return [object.metadata.name, name, env[0].value];
  });

test("a member that returns is told only the addresses that DNS may still have wrong", () => {
  const c = returned({ is: "gated" });

  expect(containersAdded(stateWith({ a: { upFor: 5 }, b: returned({ upFor: 5 }), c }))).toEqual([
    ["db-c", "peer-addresses", "10.0.0.1 db-b.db.ns.svc"],
  ]);
  expect(containersAdded(stateWith({ a: {}, b: returned({ upFor: 60 }), c }))).toBeUndefined();
});

test("without quorum, a member is told and let start only once it is in DNS, so that of any two, one knows the other", () => {
  const [pending, gated] = [returned({ is: "pending" }), returned({ is: "gated" })];
  const state = stateWith({ a: gated, b: gated, c: pending });

  expect(containersAdded(state).map(([name]) => name)).toEqual(["db-a", "db-b"]);
  expect(openGates(state).message).toBe("let db-a, db-b start");
});

test("a member starts before it is in DNS only if the others run, and do not look its address up", () => {
  function gateWith(b, change = {}) {
    const state = { ...stateWith({ a: {}, b, c: { is: "gone" } }), ...change };
    return annotationOf(memberPod(state, state.members[2], "resume").object, "gate");
  }

  expect(gateWith({})).toBe("resume");
  expect([gateWith({ is: "gone" }), gateWith({ is: "silent" })]).toEqual([undefined, undefined]);
  expect(gateWith({}, { tls: { complete: true, peer: { secret: "own", keys: {}, authorities: [] } } })).toBeUndefined();
});

test("the addresses that a killed container has left behind are removed, once", () => {
  const state = stateWith({ a: {}, b: returned({ upFor: 5 }), c: returned({}) });
  const { object } = state.members[2].pod;
  object.spec.ephemeralContainers = [{ name: "peer-addresses" }];
  const endWith = (exitCode) =>
    (object.status.ephemeralContainerStatuses = [{ name: "peer-addresses", state: { terminated: { exitCode } } }]);

  endWith(0);
  expect(containersAdded(state)).toBeUndefined();
  endWith(137);
  expect(containersAdded(state)).toEqual([["db-c", "forget-peer-addresses", ""]]);
  object.spec.ephemeralContainers.push({ name: "forget-peer-addresses" });
  expect(containersAdded(state)).toBeUndefined();
});

test("a hosts file that spec.pod mounts stays the only one", () => {
  const own = { volumes: [{ name: "mine", emptyDir: {} }], volumeMounts: [{ name: "mine", mountPath: "/etc/hosts" }] };
  function hostsMounts(pod) {
    const state = given({ spec: { pod: { ...durable, ...pod } }, members: { a: {}, b: {}, c: { is: "gone" } } });
    const { volumeMounts } = memberPod(state, state.members[2], "resume").object.spec.containers[0];
    return volumeMounts.flatMap(({ name, mountPath }) => (mountPath === "/etc/hosts" ? name : []));
  }

  expect([hostsMounts({}), hostsMounts(own)]).toEqual([["etcd-hosts"], ["mine"]]);
});
